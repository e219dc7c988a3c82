#include "upstream/health_check.h"
#define probe health_check
