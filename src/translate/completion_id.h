#pragma once

#include "translate/reply_spec.h"
