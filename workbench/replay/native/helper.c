/* Runs jobs on an Apple Neural Engine: frames in on stdin, one reply each on stdout.
 * docs/formats.md gives the framing. Nothing here knows what is inside a task descriptor. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "ane_abi.h"

#define FRAMING_VERSION 1
#define MAX_JOB_BYTES (3584ull << 20) /* the M1's device address space */
#define MAX_NODES 64
#define READ_BACK 1u
#define PLATFORM_DEVICES "/sys/bus/platform/devices"

enum frame_type { PROBE = 1, JOB = 2, REPLY = 3 };
enum stage { DONE, FRAMING, OPEN, ABI, ALLOCATE, MAP, SUBMIT };

struct frame {
    char magic[4];
    uint16_t version, type;
    uint64_t length;
};

struct job_header {
    uint64_t tsk_size;
    uint32_t td_count, td_size, buffer_count, reserved;
};

struct buffer_header {
    uint32_t slot, flags;
    uint64_t size, data_length;
};

struct reply_header {
    uint32_t stage, error;
    uint64_t nanoseconds, facts_length;
};

struct buffer {
    struct buffer_header header;
    uint32_t handle;
    void *map;
};

/* One request, and all that it holds until release(). */
struct request {
    struct job_header job;
    struct buffer buffers[ANE_SLOTS], bootstrap;
    int device, node;
    struct reply_header reply;
    char facts[4096];
};

static const char MAGIC[4] = {'A', 'N', 'E', 'W'};

/* Reads `size` bytes into `to`, or drops them if it is NULL. Returns how many there were. */
static uint64_t receive(void *to, uint64_t size)
{
    char dropped[65536];
    uint64_t done = 0;
    while (done < size) {
        size_t step = to || size - done < sizeof dropped ? size - done : sizeof dropped;
        ssize_t count = read(STDIN_FILENO, to ? (char *)to + done : dropped, step);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            break;
        done += (uint64_t)count;
    }
    return done;
}

static bool send_all(const void *from, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        ssize_t count = write(STDOUT_FILENO, (const char *)from + done, size - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count < 0 ? 0 : (uint64_t)count;
    }
    return true;
}

/* Keeps the first failure. */
static void fail(struct request *r, enum stage stage, int error)
{
    if (r->reply.stage == DONE) {
        r->reply.stage = stage;
        r->reply.error = (uint32_t)error;
    }
}

static void add_fact(struct request *r, const char *key, const char *value)
{
    size_t room = sizeof r->facts - r->reply.facts_length;
    int length = snprintf(r->facts + r->reply.facts_length, room, "%s=%.*s\n", key,
                          (int)strcspn(value, "\n"), value);
    if (length > 0 && (size_t)length < room)
        r->reply.facts_length += (uint64_t)length;
}

static void add_number(struct request *r, const char *key, long value)
{
    char text[24];
    snprintf(text, sizeof text, "%ld", value);
    add_fact(r, key, text);
}

static bool read_text(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t count = read(file, text, size - 1);
    close(file);
    text[count > 0 ? count : 0] = '\0';
    return count > 0;
}

static void add_file(struct request *r, const char *key, const char *path)
{
    char text[1024];
    if (read_text(path, text, sizeof text))
        add_fact(r, key, text);
}

/* Reads a file of the device behind /dev/accel/accelN. */
static bool read_attribute(int node, const char *name, char *text, size_t size)
{
    char path[128];
    snprintf(path, sizeof path, "/sys/class/accel/accel%d/device/%s", node, name);
    return read_text(path, text, size);
}

static bool is_ane_compatible(const char *compatible)
{
    return !strncmp(compatible, "apple,", 6) && !strcmp(compatible + strlen(compatible) - 4, "-ane");
}

/* A node that does not open cannot say whose it is, so sysfs is asked. Where that is silent, it may be ours. */
static bool is_other_accelerator(int node)
{
    char text[128];
    if (read_attribute(node, "of_node/compatible", text, sizeof text))
        return !is_ane_compatible(text);
    return read_attribute(node, "uevent", text, sizeof text);
}

/* The driver's running totals. False if it keeps none. */
static bool read_engine_totals(int node, long *busy_ns, long *jobs)
{
    char text[256];
    if (!read_attribute(node, "ane_stats", text, sizeof text))
        return false;
    const char *busy = strstr(text, "busy_ns "), *count = strstr(text, "jobs ");
    if (!busy || !count)
        return false;
    *busy_ns = strtol(busy + strlen("busy_ns "), NULL, 10);
    *jobs = strtol(count + strlen("jobs "), NULL, 10);
    return *busy_ns >= 0 && *jobs >= 0;
}

/* The kernel makes a platform device for each enabled device-tree node, driver or no driver. */
static void add_device_tree_node(struct request *r)
{
    DIR *folder = opendir(PLATFORM_DEVICES);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char path[512], compatible[128];
        snprintf(path, sizeof path, PLATFORM_DEVICES "/%s/of_node/compatible", entry->d_name);
        if (read_text(path, compatible, sizeof compatible) && is_ane_compatible(compatible)) {
            add_fact(r, "compatible", compatible);
            break;
        }
    }
    closedir(folder);
}

/* What the workbench needs to tell one machine from another, and to explain a failure. */
static void add_system_facts(struct request *r)
{
    char text[256] = "";
    if (gethostname(text, sizeof text - 1) == 0)
        add_fact(r, "host", text);
    add_file(r, "machine", "/etc/machine-id");
    add_number(r, "page_size", sysconf(_SC_PAGESIZE));
    add_file(r, "virtual", "/sys/class/accel/virtual_id");
    add_file(r, "reason", "/sys/class/accel/virtual_reason");
    if (r->node >= 0) {
        add_file(r, "version", "/sys/module/ane/version");
        if (read_attribute(r->node, "wedged", text, sizeof text))
            add_fact(r, "wedged", text);
        if (read_attribute(r->node, "of_node/compatible", text, sizeof text))
            add_fact(r, "compatible", text);
        return;
    }
    add_device_tree_node(r);
    add_number(r, "module", !access("/sys/module/ane", F_OK) || !access("/sys/module/ane_t6021", F_OK));
}

/* Each request opens the device anew, so that an idle helper holds nothing and the engine can power down. */
static void open_device(struct request *r)
{
    int error = ENOENT;
    char refused[32] = "";
    for (int node = 0; node < MAX_NODES; node++) {
        char path[32], name[16] = "", description[128] = "";
        struct ane_version version = {
            .name = {sizeof name - 1, name},
            .description = {sizeof description - 1, description},
        };
        snprintf(path, sizeof path, "/dev/accel/accel%d", node);
        int device = open(path, O_RDWR | O_CLOEXEC);
        if (device < 0 || ioctl(device, ANE_IOCTL_VERSION, &version) < 0) {
            int failure = errno;
            if (error == ENOENT && failure != ENOENT && !is_other_accelerator(node)) {
                error = failure;
                strcpy(refused, path);
            }
        } else if (!strcmp(name, ANE_DRIVER_NAME)) {
            r->device = device;
            r->node = node;
            add_fact(r, "node", path);
            add_fact(r, "description", description);
            add_number(r, "abi", version.major);
            if (version.major < 0 || version.major > ANE_NEWEST_SUBMIT_ABI)
                fail(r, ABI, ENOTTY);
            return;
        }
        if (device >= 0)
            close(device);
    }
    add_fact(r, "node", refused);
    fail(r, OPEN, error);
}

static void allocate(struct request *r, struct buffer *buffer)
{
    struct ane_bo_init init = {.size = buffer->header.size};
    if (r->reply.stage != DONE)
        return;
    if (ioctl(r->device, ANE_IOCTL_BO_INIT, &init) < 0) {
        fail(r, ALLOCATE, errno);
        return;
    }
    buffer->handle = init.handle;
    void *map = mmap(NULL, buffer->header.size, PROT_READ | PROT_WRITE, MAP_SHARED, r->device,
                     (off_t)init.offset);
    if (map == MAP_FAILED)
        fail(r, MAP, errno);
    else
        buffer->map = map;
}

/* The original driver frees pages that are still mapped, and leaks what is left at close. */
static void free_buffer(struct request *r, struct buffer *buffer)
{
    struct ane_bo_free request = {.handle = buffer->handle};
    if (buffer->map)
        munmap(buffer->map, buffer->header.size);
    if (buffer->handle)
        ioctl(r->device, ANE_IOCTL_BO_FREE, &request);
}

static void release(struct request *r)
{
    free_buffer(r, &r->bootstrap);
    for (int i = 0; i < ANE_SLOTS; i++)
        free_buffer(r, &r->buffers[i]);
    if (r->device >= 0)
        close(r->device);
}

/* Reads a job's tables and checks them against its length. Returns what is wrong, or NULL. */
static const char *read_tables(struct request *r, uint64_t length)
{
    const struct job_header *job = &r->job;
    uint64_t expected = sizeof *job, total = 0;
    if (length < expected || receive(&r->job, sizeof *job) != sizeof *job)
        return "the job is cut short";
    if (job->reserved || job->buffer_count < 1 || job->buffer_count >= ANE_SLOTS)
        return "a job has 1 to 31 buffers";
    for (uint32_t i = 0; i < job->buffer_count; i++) {
        struct buffer_header *header = &r->buffers[i].header;
        if (length < expected + sizeof *header || receive(header, sizeof *header) != sizeof *header)
            return "the job is cut short";
        if (header->slot >= ANE_SLOTS || header->slot == 1 ||
            (i ? header->slot <= r->buffers[i - 1].header.slot : header->slot != 0))
            return "slots must rise from 0 to at most 31, without slot 1";
        if (header->flags & ~READ_BACK)
            return "a buffer has an unknown flag";
        if (!header->size || header->size % ANE_PAGE || header->data_length > header->size)
            return "a buffer must be a multiple of 0x4000 bytes, and hold its data";
        if (header->size > MAX_JOB_BYTES - total)
            return "the buffers are larger than the device's address space";
        total += header->size;
        expected += sizeof *header + header->data_length;
    }
    if (length != expected)
        return "the job's length does not match its buffers";
    if (!job->td_count || job->td_count > 0xffff || !job->td_size || job->td_size % 4 ||
        job->td_size > 0x40000 || job->td_size > job->tsk_size || job->tsk_size >= r->buffers[0].header.size)
        return "td_count, td_size or tsk_size is out of range";
    return NULL;
}

static void submit(struct request *r)
{
    struct ane_submit request = {
        .tsk_size = r->job.tsk_size,
        .td_count = r->job.td_count,
        .td_size = r->job.td_size,
        .btsp_handle = r->bootstrap.handle,
    };
    struct timespec start, end;
    for (uint32_t i = 0; i < r->job.buffer_count; i++)
        request.handles[r->buffers[i].header.slot] = r->buffers[i].handle;
    /* The engine starts from this copy, so an edit to the first task must reach it. */
    memcpy(r->bootstrap.map, r->buffers[0].map, r->job.td_size);
    long busy_before, jobs_before, busy, jobs;
    bool counted = read_engine_totals(r->node, &busy_before, &jobs_before);
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (ioctl(r->device, ANE_IOCTL_SUBMIT, &request) < 0)
        fail(r, SUBMIT, errno);
    clock_gettime(CLOCK_MONOTONIC, &end);
    r->reply.nanoseconds = (uint64_t)((end.tv_sec - start.tv_sec) * 1000000000ll + end.tv_nsec - start.tv_nsec);
    /* The totals are the whole device's, so they say nothing if another program's job ran meanwhile. */
    if (counted && read_engine_totals(r->node, &busy, &jobs) && jobs - jobs_before == 1 && busy >= busy_before)
        add_number(r, "engine_ns", busy - busy_before);
}

/* A device that fails still has the whole job read past it, so that the next frame is found. */
static const char *run_job(struct request *r, uint64_t length)
{
    const char *fault = read_tables(r, length);
    if (fault)
        return fault;
    open_device(r);
    for (uint32_t i = 0; i < r->job.buffer_count; i++) {
        struct buffer *buffer = &r->buffers[i];
        allocate(r, buffer);
        if (receive(buffer->map, buffer->header.data_length) != buffer->header.data_length)
            return "the job is cut short";
    }
    r->bootstrap.header.size = ane_whole_pages(r->job.td_size);
    allocate(r, &r->bootstrap);
    if (r->reply.stage == DONE)
        submit(r);
    return NULL;
}

/* Returns what is wrong with the frame, or NULL. */
static const char *run_frame(struct request *r, const struct frame *frame)
{
    if (memcmp(frame->magic, MAGIC, sizeof MAGIC))
        return "this is not a frame";
    if (frame->version != FRAMING_VERSION)
        return "this helper speaks version 1 of the framing";
    if (frame->type == JOB)
        return run_job(r, frame->length);
    if (frame->type != PROBE || frame->length)
        return "the frame is neither a probe nor a job";
    open_device(r);
    return NULL;
}

static uint64_t returned_size(const struct request *r, int index)
{
    const struct buffer_header *header = &r->buffers[index].header;
    return r->reply.stage == DONE && header->flags & READ_BACK ? header->size : 0;
}

static bool send_reply(const struct request *r)
{
    struct frame frame = {.version = FRAMING_VERSION, .type = REPLY};
    memcpy(frame.magic, MAGIC, sizeof MAGIC);
    frame.length = sizeof r->reply + r->reply.facts_length;
    for (int i = 0; i < ANE_SLOTS; i++)
        frame.length += returned_size(r, i);
    bool sent = send_all(&frame, sizeof frame) && send_all(&r->reply, sizeof r->reply) &&
                send_all(r->facts, r->reply.facts_length);
    for (int i = 0; sent && i < ANE_SLOTS; i++)
        sent = send_all(r->buffers[i].map, returned_size(r, i));
    return sent;
}

/* Answers frames until the input ends. Returns the exit status: 2 after a bad frame, 1 if nobody listens. */
static int serve(void)
{
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGHUP);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    for (;;) {
        struct frame frame;
        struct request r = {.device = -1, .node = -1};
        uint64_t count = receive(&frame, sizeof frame);
        if (!count)
            return 0;
        sigprocmask(SIG_BLOCK, &stops, &before); /* a signal waits until the buffers are freed */
        const char *fault = count == sizeof frame ? run_frame(&r, &frame) : "the frame is cut short";
        if (fault) {
            r.reply.stage = FRAMING;
            r.reply.error = EPROTO;
            add_fact(&r, "fault", fault);
        } else {
            add_system_facts(&r);
        }
        bool sent = send_reply(&r);
        release(&r);
        sigprocmask(SIG_SETMASK, &before, NULL);
        if (fault || !sent)
            return fault ? 2 : 1;
    }
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    return serve();
}
