/* A subcommand. `argv[0]` is its name; it handles its own --help and returns the exit status. */
#pragma once

enum { EXIT_FINDINGS = 1, EXIT_TROUBLE = 2 };

int command_serve(int argc, char **argv);
int command_translate(int argc, char **argv);
int command_check(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_report(int argc, char **argv);
int command_health(int argc, char **argv);

/* Prints "chat2responses: …" on standard error, made safe for a terminal. Returns EXIT_TROUBLE. */
__attribute__((format(printf, 1, 2))) int complain(const char *format, ...);

/* Runs the subcommand that the arguments name. */
int cli_main(int argc, char **argv);
