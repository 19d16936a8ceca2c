// The symbols that Node's Linux build and its C++ library take from glibc, and that musl lacks. Neither of
// turnlog's native binaries uses any of them.
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>

extern int musl_fcntl(int, int, void *) __asm__("fcntl");
extern int musl_atfork(void *, void *, void *) __asm__("pthread_atfork");

void *__libc_stack_end;
unsigned __cpu_model[4];

int __cpu_indicator_init(void) { return 0; }
int fcntl64(int fd, int command, ...) {
  __builtin_va_list rest;
  __builtin_va_start(rest, command);
  return musl_fcntl(fd, command, __builtin_va_arg(rest, void *));
}
int __register_atfork(void *before, void *parent, void *child) { return musl_atfork(before, parent, child); }
size_t __strftime_l(char *out, size_t size, const char *format, const struct tm *time, locale_t locale) {
  return strftime_l(out, size, format, time, locale);
}
const char *gnu_get_libc_version(void) { return ""; }
int backtrace(void) { return 0; }
void *backtrace_symbols(void) { return NULL; }
int getcontext(void) { return -1; }
void makecontext(void) { abort(); }
void setcontext(void) { abort(); }
