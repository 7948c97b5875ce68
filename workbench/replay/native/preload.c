/* The LD_PRELOAD library behind `anewb virtual` and `anewb record`: the libc calls that it stands in front of. */
#include "preload.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define DRM_IOCTL_TYPE 0x64
#define ACCEL_MAJOR 261

/* Defines libc's `name` under a C name of our own, since headers rename and redeclare these in many ways.
 * Inside the body, NEXT(name) is the definition that this one hides. */
#define HOOK(type, name, ...)                                                                     \
    __attribute__((visibility("default"))) type hook_##name(__VA_ARGS__) __asm__(#name);          \
    static void *hidden_##name;                                                                   \
    type hook_##name(__VA_ARGS__)
#define NEXT(name) ((__typeof__(&hook_##name))find_next(&hidden_##name, #name))

static void *find_next(void **cache, const char *name)
{
    void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!found) {
        found = dlsym(RTLD_NEXT, name);
        __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    }
    return found;
}

/* Opening the device */

#define OPEN_BODY(call)                                                                           \
    {                                                                                             \
        char moved[PATH_MAX];                                                                     \
        if (virtual_is_node(path))                                                                \
            return virtual_open(flags);                                                           \
        path = virtual_path(path, moved);                                                         \
        return call;                                                                              \
    }

#define OPEN_WITH_MODE(call)                                                                      \
    {                                                                                             \
        va_list rest;                                                                             \
        va_start(rest, flags);                                                                    \
        mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
        va_end(rest);                                                                             \
        OPEN_BODY(call)                                                                           \
    }

HOOK(int, open, const char *path, int flags, ...) OPEN_WITH_MODE(NEXT(open)(path, flags, mode))
HOOK(int, open64, const char *path, int flags, ...) OPEN_WITH_MODE(NEXT(open64)(path, flags, mode))
HOOK(int, openat, int at, const char *path, int flags, ...) OPEN_WITH_MODE(NEXT(openat)(at, path, flags, mode))
HOOK(int, openat64, int at, const char *path, int flags, ...)
OPEN_WITH_MODE(NEXT(openat64)(at, path, flags, mode))
/* What _FORTIFY_SOURCE turns those into. */
HOOK(int, __open_2, const char *path, int flags) OPEN_BODY(NEXT(__open_2)(path, flags))
HOOK(int, __open64_2, const char *path, int flags) OPEN_BODY(NEXT(__open64_2)(path, flags))
HOOK(int, __openat_2, int at, const char *path, int flags) OPEN_BODY(NEXT(__openat_2)(at, path, flags))
HOOK(int, __openat64_2, int at, const char *path, int flags) OPEN_BODY(NEXT(__openat64_2)(at, path, flags))

static FILE *open_stream(FILE *(*next)(const char *, const char *), const char *path, const char *mode)
{
    char moved[PATH_MAX];
    if (!virtual_is_node(path))
        return next(virtual_path(path, moved), mode);
    int file = virtual_open(strchr(mode, 'e') ? O_CLOEXEC : 0);
    return file < 0 ? NULL : fdopen(file, mode);
}

HOOK(FILE *, fopen, const char *path, const char *mode) { return open_stream(NEXT(fopen), path, mode); }
HOOK(FILE *, fopen64, const char *path, const char *mode) { return open_stream(NEXT(fopen64), path, mode); }

/* Looking for the device */

#define MOVED(call)                                                                               \
    {                                                                                             \
        char moved[PATH_MAX];                                                                     \
        path = virtual_path(path, moved);                                                         \
        return call;                                                                              \
    }

HOOK(DIR *, opendir, const char *path) MOVED(NEXT(opendir)(path))
HOOK(int, access, const char *path, int mode) MOVED(NEXT(access)(path, mode))
HOOK(int, faccessat, int at, const char *path, int mode, int flags) MOVED(NEXT(faccessat)(at, path, mode, flags))
HOOK(int, stat, const char *path, void *out) MOVED(NEXT(stat)(path, out))
HOOK(int, stat64, const char *path, void *out) MOVED(NEXT(stat64)(path, out))
HOOK(int, lstat, const char *path, void *out) MOVED(NEXT(lstat)(path, out))
HOOK(int, lstat64, const char *path, void *out) MOVED(NEXT(lstat64)(path, out))
HOOK(int, fstatat, int at, const char *path, void *out, int flags) MOVED(NEXT(fstatat)(at, path, out, flags))
HOOK(int, fstatat64, int at, const char *path, void *out, int flags) MOVED(NEXT(fstatat64)(at, path, out, flags))
HOOK(int, statx, int at, const char *path, int flags, unsigned mask, void *out)
MOVED(NEXT(statx)(at, path, flags, mask, out))
/* What stat() is in programs built against glibc before 2.33, as portable Pythons are. */
HOOK(int, __xstat, int version, const char *path, void *out) MOVED(NEXT(__xstat)(version, path, out))
HOOK(int, __xstat64, int version, const char *path, void *out) MOVED(NEXT(__xstat64)(version, path, out))
HOOK(int, __lxstat, int version, const char *path, void *out) MOVED(NEXT(__lxstat)(version, path, out))
HOOK(int, __lxstat64, int version, const char *path, void *out) MOVED(NEXT(__lxstat64)(version, path, out))

/* The open device is a socket underneath; these make it pass for a character device. */

static int as_character_device(int result, int file, struct stat *status)
{
    if (result == 0 && S_ISSOCK(status->st_mode) && virtual_is_device(file)) {
        status->st_mode = S_IFCHR | 0666;
        status->st_rdev = makedev(ACCEL_MAJOR, 0);
    }
    return result;
}

static off_t as_seekable(off_t result, int file)
{
    return result < 0 && virtual_is_device(file) ? 0 : result;
}

HOOK(int, fstat, int file, void *out) { return as_character_device(NEXT(fstat)(file, out), file, out); }
HOOK(int, fstat64, int file, void *out) { return as_character_device(NEXT(fstat64)(file, out), file, out); }
HOOK(off_t, lseek, int file, off_t to, int from) { return as_seekable(NEXT(lseek)(file, to, from), file); }
HOOK(off_t, lseek64, int file, off_t to, int from) { return as_seekable(NEXT(lseek64)(file, to, from), file); }

/* Using the device */

HOOK(int, ioctl, int file, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if ((request >> 8 & 0xff) != DRM_IOCTL_TYPE)
        return NEXT(ioctl)(file, request, argument);
    return record_ioctl(file, (uint32_t)request, argument); /* the kernel too ignores the upper half */
}

int device_ioctl(int file, uint32_t request, void *argument)
{
    return virtual_is_device(file) ? virtual_ioctl(file, request, argument) : NEXT(ioctl)(file, request, argument);
}

HOOK(void *, mmap, void *address, size_t length, int protection, int flags, int file, off_t offset)
{
    return device_mmap(address, length, protection, flags, file, offset);
}

__attribute__((visibility("default"), alias("mmap"))) __typeof__(hook_mmap) hook_mmap64 __asm__("mmap64");

void *device_mmap(void *address, size_t length, int protection, int flags, int file, off_t offset)
{
    if (!(flags & MAP_ANONYMOUS) && virtual_is_device(file))
        return virtual_mmap(address, length, protection, flags, file, offset);
    return next_mmap(address, length, protection, flags, file, offset);
}

/* Allocators call mmap before we have started, and dlsym may call the allocator. */
void *next_mmap(void *address, size_t length, int protection, int flags, int file, off_t offset)
{
    if (!__atomic_load_n(&hidden_mmap, __ATOMIC_RELAXED))
        return (void *)syscall(SYS_mmap, address, length, protection, flags, file, offset);
    return NEXT(mmap)(address, length, protection, flags, file, offset);
}

__attribute__((constructor)) static void start(void)
{
    (void)NEXT(mmap);
    virtual_start();
    record_start();
}
