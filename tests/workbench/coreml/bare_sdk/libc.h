/* As much of POSIX as the Mac helper uses, to compile it for macOS where there is no SDK. It is never run. */
#ifndef BARE_LIBC_H
#define BARE_LIBC_H
#include <stddef.h>

enum { EXIT_SUCCESS, EXIT_FAILURE, EINTR = 4, EINVAL = 22, STDIN_FILENO = 0, POLLIN = 1, RTLD_NOW = 2 };
typedef struct file FILE;
typedef struct thread *pthread_t;
struct pollfd { int fd; short events, revents; };
struct stat { unsigned short st_mode; long long st_size; };

extern FILE *__stderrp;
int *__error(void);
#define stderr __stderrp
#define errno (*__error())
#define S_ISDIR(mode) (((mode) & 0170000) == 0040000)

void *dlopen(const char *, int), *dlsym(void *, const char *);
char *dlerror(void);
FILE *fopen(const char *, const char *);
size_t fread(void *, size_t, size_t, FILE *), fwrite(const void *, size_t, size_t, FILE *), strlen(const char *);
int fclose(FILE *), fflush(FILE *), fprintf(FILE *, const char *, ...), snprintf(char *, size_t, const char *, ...);
int poll(struct pollfd *, unsigned, int), stat(const char *, struct stat *), strcmp(const char *, const char *);
int pthread_create(pthread_t *, const void *, void *(*)(void *), void *);
long strtol(const char *, char **, int);
void perror(const char *);
_Noreturn void exit(int), _exit(int);
#endif
