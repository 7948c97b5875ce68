/* libFuzzer's entry to the helper's framing. The helper's system calls go to a small stand-in for the driver,
 * which aborts if the helper leaks, or submits what the real one would refuse. */
#define _GNU_SOURCE
#undef NDEBUG
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ane_abi.h"

#define DEVICE 100
#define MOST_BYTES (1 << 18)

static const uint8_t *input;
static size_t input_left;
static uint64_t sizes[ANE_SLOTS + 2]; /* by handle */
static int open_files, mappings;

static ssize_t fake_read(int file, void *to, size_t size)
{
    size_t count = size < input_left ? size : input_left;
    assert(file == STDIN_FILENO);
    count = count > 1000 ? 1000 : count; /* as a pipe might */
    memcpy(to, input, count);
    input += count;
    input_left -= count;
    return (ssize_t)count;
}

static ssize_t fake_write(int file, const void *from, size_t size)
{
    static char sink[MOST_BYTES];
    assert(file == STDOUT_FILENO && size <= sizeof sink);
    memcpy(sink, from, size);
    return (ssize_t)size;
}

static int fake_open(const char *path, int flags)
{
    (void)flags;
    errno = ENOENT;
    return strcmp(path, "/dev/accel/accel0") ? -1 : (open_files++, DEVICE);
}

static int fake_close(int file)
{
    assert(file == DEVICE && open_files-- == 1 && !mappings);
    for (size_t handle = 0; handle < sizeof sizes / sizeof *sizes; handle++)
        assert(!sizes[handle]);
    return 0;
}

static int fake_ioctl(int file, unsigned request, void *argument)
{
    assert(file == DEVICE);
    if (request == ANE_IOCTL_VERSION) {
        memcpy(((struct ane_version *)argument)->name.text, "ane", 3);
    } else if (request == ANE_IOCTL_BO_INIT) {
        struct ane_bo_init *init = argument;
        assert(init->size);
        if (init->size > MOST_BYTES)
            return errno = ENOMEM, -1;
        for (init->handle = 1; sizes[init->handle];)
            init->handle++;
        sizes[init->offset = init->handle] = init->size;
    } else if (request == ANE_IOCTL_BO_FREE) {
        uint64_t *size = &sizes[((struct ane_bo_free *)argument)->handle];
        assert(*size);
        *size = 0;
    } else {
        struct ane_submit *job = argument;
        assert(request == ANE_IOCTL_SUBMIT && !job->handles[1] && job->td_count && job->td_size);
        assert(job->tsk_size < sizes[job->handles[0]] && job->td_size <= sizes[job->btsp_handle]);
        if (job->td_count % 2 == 0)
            return errno = ETIMEDOUT, -1;
    }
    return 0;
}

static void *fake_mmap(size_t size, off_t offset)
{
    assert(size == sizes[offset]);
    if (size == MOST_BYTES)
        return errno = ENOMEM, MAP_FAILED;
    mappings++;
    return calloc(1, size);
}

#define read fake_read
#define write fake_write
#define open fake_open
#define close fake_close
#define ioctl fake_ioctl
#define mmap(address, size, protection, flags, file, offset) fake_mmap(size, offset)
#define munmap(map, size) (mappings--, free(map))
#define opendir(path) NULL
#define main helper_main
#include "helper.c"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = data;
    input_left = size;
    int status = serve();
    assert((status == 2 || (status == 0 && !input_left)) && !open_files);
    return 0;
}
