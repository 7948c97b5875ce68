/* Appends each submit to a recording, which `anewb record` has begun. docs/formats.md gives the format. */
#include "preload.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FILE_HEADER_BYTES 16
#define BINDINGS (ANE_SLOTS + 1) /* the bootstrap buffer comes last */
#define SOURCE_HARDWARE 1
#define SOURCE_VIRTUAL 2

struct record_header {
    char tag[4];
    uint32_t reserved;
    uint64_t length;
};

struct submit_record {
    uint32_t source, abi, pid, reserved;
    uint64_t unix_nanoseconds;
    struct ane_submit request;
    uint64_t before[BINDINGS]; /* where each buffer's DATA record is; 0 if there is none */
};

struct done_record {
    uint64_t submit;
    uint32_t error, reserved;
    uint64_t nanoseconds;
    uint64_t after[BINDINGS];
};

/* A buffer that this process has made. */
struct buffer {
    struct buffer *next;
    uint32_t handle;
    uint64_t offset, size;
    uint64_t stored; /* its newest DATA record */
    void *map;       /* ours, during a submit: the program may have unmapped its own */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char path[PATH_MAX];
static bool failed;
static struct buffer *buffers;
static uint64_t file_end = FILE_HEADER_BYTES; /* of the whole records that this process has seen */

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

void record_start(void)
{
    const char *named = getenv("ANEWB_RECORD");
    if (named) {
        snprintf(path, sizeof path, "%s", named);
        pthread_atfork(take_lock, drop_lock, drop_lock);
    }
}

static void give_up(void)
{
    if (!failed)
        fprintf(stderr, "anewb: the recording %s stops here: %s\n", path, strerror(errno));
    failed = true;
}

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

/* Offsets are unique across the device, so an entry with the same one is for a buffer that has gone. */
static void remember(const struct ane_bo_init *init)
{
    struct buffer *buffer = buffers;
    while (buffer && buffer->offset != init->offset)
        buffer = buffer->next;
    if (!buffer) {
        if (!(buffer = calloc(1, sizeof *buffer))) {
            give_up();
            return;
        }
        buffer->next = buffers;
        buffers = buffer;
    }
    if (buffer->size != ane_whole_pages(init->size))
        buffer->stored = 0;
    buffer->handle = init->handle;
    buffer->offset = init->offset;
    buffer->size = ane_whole_pages(init->size);
}

/* Handles belong to an open file, which any number of descriptors may stand for. The kernel lets a file map
 * only its own buffers, so the one with this handle that maps is the one that is meant. */
static struct buffer *map_buffer(int device, uint32_t handle)
{
    for (struct buffer *buffer = buffers; handle && buffer; buffer = buffer->next) {
        if (buffer->handle != handle)
            continue;
        if (buffer->map)
            return buffer;
        void *map = device_mmap(NULL, buffer->size, PROT_READ, MAP_SHARED, device, (off_t)buffer->offset);
        if (map != MAP_FAILED) {
            buffer->map = map;
            return buffer;
        }
    }
    return NULL;
}

/* Other processes append too, and one that was killed may have left half a record. */
static int open_recording(void)
{
    struct record_header header;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) {
        give_up();
        return -1;
    }
    while (flock(file, LOCK_EX) < 0 && errno == EINTR)
        continue;
    uint64_t size = (uint64_t)lseek(file, 0, SEEK_END);
    while (pread(file, &header, sizeof header, (off_t)file_end) == sizeof header &&
           header.length <= size - file_end - sizeof header)
        file_end += sizeof header + header.length;
    if (size > file_end && ftruncate(file, (off_t)file_end) < 0)
        give_up();
    return file;
}

static void write_at(int file, const void *data, uint64_t size, uint64_t at)
{
    for (uint64_t done = 0; done < size && !failed;) {
        ssize_t count = pwrite(file, (const char *)data + done, size - done, (off_t)(at + done));
        if (count > 0)
            done += (uint64_t)count;
        else if (errno != EINTR)
            give_up();
    }
}

/* Returns where the record starts. */
static uint64_t append(int file, const char tag[4], const void *data, uint64_t size)
{
    struct record_header header = {.length = size};
    uint64_t start = file_end;
    memcpy(header.tag, tag, sizeof header.tag);
    write_at(file, &header, sizeof header, start);
    write_at(file, data, size, start + sizeof header);
    file_end += sizeof header + size;
    return start;
}

static bool is_as_stored(int file, const struct buffer *buffer)
{
    static char page[ANE_PAGE];
    uint64_t start = buffer->stored + sizeof(struct record_header);
    for (uint64_t at = 0; at < buffer->size; at += sizeof page)
        if (pread(file, page, sizeof page, (off_t)(start + at)) != sizeof page ||
            memcmp(page, (const char *)buffer->map + at, sizeof page))
            return false;
    return true;
}

/* A buffer is written again only if it has changed, so a loop of submits stores its weights once. */
static void store_buffers(int file, struct buffer *const bound[BINDINGS], uint64_t places[BINDINGS])
{
    for (int i = 0; i < BINDINGS; i++) {
        if (bound[i] && !(bound[i]->stored && is_as_stored(file, bound[i])))
            bound[i]->stored = append(file, "DATA", bound[i]->map, bound[i]->size);
        places[i] = bound[i] ? bound[i]->stored : 0;
    }
}

/* Fills in which device this is. False if it is some other driver's, whose ioctl has the same number. */
static bool identify(int device, struct submit_record *record)
{
    char name[16] = "", description[128] = "";
    struct ane_version version = {
        .name = {sizeof name - 1, name},
        .description = {sizeof description - 1, description},
    };
    if (device_ioctl(device, ANE_IOCTL_VERSION, &version) < 0 || strcmp(name, ANE_DRIVER_NAME))
        return false;
    record->source = strstr(description, "(virtual: ") ? SOURCE_VIRTUAL : SOURCE_HARDWARE;
    record->abi = (uint32_t)version.major;
    return true;
}

static int record_submit(int device, struct ane_submit *request)
{
    struct submit_record record = {.pid = (uint32_t)getpid(), .request = *request};
    struct done_record done = {0};
    struct buffer *bound[BINDINGS];
    int file = !failed && identify(device, &record) ? open_recording() : -1;
    if (file < 0)
        return device_ioctl(device, ANE_IOCTL_SUBMIT, request);

    for (int i = 0; i < BINDINGS; i++)
        bound[i] = map_buffer(device, i < ANE_SLOTS ? request->handles[i] : request->btsp_handle);
    store_buffers(file, bound, record.before);
    record.unix_nanoseconds = now(CLOCK_REALTIME);
    done.submit = append(file, "SUBM", &record, sizeof record);
    if (record.source == SOURCE_HARDWARE)
        fdatasync(file); /* this submit may lock up the whole machine */

    uint64_t start = now(CLOCK_MONOTONIC);
    int result = device_ioctl(device, ANE_IOCTL_SUBMIT, request);
    done.error = result < 0 ? (uint32_t)errno : 0;
    done.nanoseconds = now(CLOCK_MONOTONIC) - start;

    store_buffers(file, bound, done.after);
    append(file, "DONE", &done, sizeof done);
    for (int i = 0; i < BINDINGS; i++) {
        if (bound[i] && bound[i]->map) {
            munmap(bound[i]->map, bound[i]->size);
            bound[i]->map = NULL;
        }
    }
    close(file);
    errno = (int)done.error;
    return result;
}

/* Later drivers run firmware programs through other calls, so the recording says why it has none of them. */
static void note_later_abi(int device)
{
    static bool noted;
    struct submit_record record;
    if (noted || failed || !identify(device, &record) || record.abi <= ANE_NEWEST_SUBMIT_ABI)
        return;
    int file = open_recording();
    if (file < 0)
        return;
    char info[48];
    append(file, "INFO", info, (uint64_t)snprintf(info, sizeof info, "{\"unrecorded_abi\": %u}", record.abi));
    close(file);
    noted = true;
}

int record_ioctl(int file, uint32_t request, void *argument)
{
    bool starts_work = request == ANE_IOCTL_VERSION || request == ANE_IOCTL_BO_INIT || request == ANE_IOCTL_PROG_LOAD;
    if (!path[0] || !argument || !(starts_work || request == ANE_IOCTL_SUBMIT))
        return device_ioctl(file, request, argument);
    take_lock();
    if (starts_work)
        note_later_abi(file);
    int result = request == ANE_IOCTL_SUBMIT ? record_submit(file, argument) : device_ioctl(file, request, argument);
    if (request == ANE_IOCTL_BO_INIT && result == 0)
        remember(argument);
    drop_lock();
    return result;
}
