/* Stand-ins for the six libraries that the Mac helper opens. -DLIBRARY_NAME chooses which this is.
 *
 * They abort at any misuse, and leave the judging of models to judge.py. The file `fault` in the root folder
 * names a way to go wrong. They show that the helper keeps to what is published, never what Apple accepts.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "misuse: %s\n", #condition), abort()))

enum kind { DEAD, DATA = 0x7001, PLIST, URL, STRING, ERROR };
typedef struct {
    enum kind kind;
    long size;
    char bytes[]; /* a property list is kept as the bytes that it was made from */
} Object;

static inline Object *make(enum kind kind, const void *bytes, long size)
{
    Object *object = calloc(1, sizeof *object + (size_t)size + 1);
    object->kind = kind;
    object->size = size;
    memcpy(object->bytes, bytes, (size_t)size);
    return object;
}

static inline void destroy(Object *object)
{
    REQUIRE(object && object->kind != DEAD);
    *(volatile enum kind *)&object->kind = DEAD;
    free(object);
}

static inline const char *in_root(const char *name, char path[4096])
{
    snprintf(path, 4096, "%s/%s", getenv("ANEWB_MAC_ROOT"), name);
    return path;
}

static inline int fault_is(const char *name)
{
    char path[4096], fault[64] = "";
    FILE *file = fopen(in_root("fault", path), "r");
    if (file) {
        fault[fread(fault, 1, sizeof fault - 1, file)] = 0;
        fclose(file);
    }
    return !strcmp(fault, name);
}

/* Runs judge.py. What it prints comes back as an object of that kind, and its exit status in `status`. */
static inline Object *judge(const char *call, const char *first, const char *second, enum kind kind, int *status)
{
    setenv("STAND_IN_CALL", call, 1);
    setenv("STAND_IN_FIRST", first, 1);
    setenv("STAND_IN_SECOND", second, 1);
    char answer[16384];
    FILE *pipe = popen("exec \"$ANEWB_MAC_ROOT/judge\" </dev/null", "r");
    long size = (long)fread(answer, 1, sizeof answer, pipe);
    int ended = pclose(pipe);
    REQUIRE(WIFEXITED(ended) && WEXITSTATUS(ended) != 70); /* 70: the judge found a misuse */
    *status = WEXITSTATUS(ended);
    return make(kind, answer, size);
}

#ifdef LIBRARY_System
void *_NSConcreteGlobalBlock[32];
#endif

#ifdef LIBRARY_CoreFoundation
Object *CFDataCreate(void *allocator, const uint8_t *bytes, long size)
{
    REQUIRE(!allocator);
    return make(DATA, bytes, size);
}

const char *CFDataGetBytePtr(Object *data)
{
    REQUIRE(data->kind == DATA);
    return data->bytes;
}

long CFDataGetLength(Object *data)
{
    REQUIRE(data->kind == DATA);
    return data->size;
}

Object *CFPropertyListCreateWithData(void *allocator, Object *data, unsigned long options, long *format, void *error)
{
    REQUIRE(!allocator && data->kind == DATA && options <= 2 && !format && !error);
    return strncmp(data->bytes, "<?xml", 5) ? NULL : make(PLIST, data->bytes, data->size);
}

Object *CFPropertyListCreateData(void *allocator, Object *plist, long format, unsigned long options, void *error)
{
    REQUIRE(!allocator && plist->kind == PLIST && (format == 100 || format == 200) && !options && !error);
    return fault_is("status is no property list") ? NULL : make(DATA, plist->bytes, plist->size);
}

Object *CFURLCreateFromFileSystemRepresentation(void *allocator, const char *path, long size, unsigned char folder)
{
    REQUIRE(!allocator && path[0] == '/' && folder <= 1);
    return make(URL, path, size);
}

unsigned char CFURLGetFileSystemRepresentation(Object *url, unsigned char resolve, char *path, long room)
{
    REQUIRE(url->kind == URL && resolve);
    return snprintf(path, (size_t)room, "%s", url->bytes) < room;
}

Object *CFCopyDescription(Object *object)
{
    REQUIRE(object->kind != DEAD);
    return make(STRING, object->bytes, object->size);
}

unsigned char CFStringGetCString(Object *string, char *text, long room, uint32_t encoding)
{
    REQUIRE(string->kind == STRING && encoding == 0x08000100);
    return snprintf(text, (size_t)room, "%s", string->bytes) < room;
}

void CFRelease(Object *object) { destroy(object); }
#endif

#ifdef LIBRARY_CoreML
__attribute__((constructor)) static void register_classes(void) { setenv("STAND_IN_CORE_ML", "loaded", 1); }
#endif

#ifdef LIBRARY_objc
static char model_class, compile_selector, other_selector, pool;
static Object *volatile autoreleased;

void *objc_autoreleasePoolPush(void)
{
    pool = 1;
    return &pool;
}

void *objc_getClass(const char *name)
{
    int known = !strcmp(name, "MLModel") && getenv("STAND_IN_CORE_ML") && !fault_is("missing class");
    return known ? &model_class : NULL;
}

void *sel_registerName(const char *name)
{
    int known = !strcmp(name, "compileModelAtURL:error:") && !fault_is("missing method");
    return known ? &compile_selector : &other_selector;
}

void *class_getClassMethod(void *class, void *selector)
{
    return class == &model_class && selector == &compile_selector ? selector : NULL;
}

Object *objc_msgSend(void *receiver, void *selector, Object *url, Object **error)
{
    REQUIRE(pool && receiver == &model_class && selector == &compile_selector && url->kind == URL);
    int status;
    autoreleased = judge("coreml", url->bytes, "", URL, &status);
    if (!status)
        return autoreleased;
    autoreleased->kind = ERROR;
    *error = autoreleased;
    return NULL;
}
#endif

#ifdef LIBRARY_Espresso
static enum { NOTHING, CONTEXT, PLAN, ADDED, BUILT } stage;
static char context, plan, network[4096];

void *espresso_create_context(uint64_t engine, uint64_t device)
{
    REQUIRE(stage == NOTHING && engine == 0x2718 && device == 0xffffffff);
    if (fault_is("no context"))
        return NULL;
    stage = CONTEXT;
    return &context;
}

void *espresso_create_plan(void *given, uint64_t priority)
{
    REQUIRE(stage++ == CONTEXT && given == &context && !priority);
    return &plan;
}

int espresso_plan_add_network(void *given, const char *path, uint64_t storage, uint64_t *handle)
{
    REQUIRE(stage++ == PLAN && given == &plan && storage == 0x10010);
    snprintf(network, sizeof network, "%s", path);
    handle[0] = handle[1] = 1;
    return access(path, R_OK);
}

int espresso_plan_build(void *given)
{
    REQUIRE(stage++ == ADDED && given == &plan);
    return fault_is("plan fails") ? -2 : 0;
}

int espresso_dump_ir(void *given, char **folder)
{
    REQUIRE(stage == BUILT && given == &plan);
    int status;
    destroy(judge("espresso", network, *folder, DATA, &status));
    return -status;
}

int espresso_plan_destroy(void *given)
{
    REQUIRE(stage >= PLAN && given == &plan);
    stage = CONTEXT;
    return 0;
}

int espresso_context_destroy(void *given)
{
    REQUIRE(stage == CONTEXT && given == &context);
    return 0;
}
#endif

#ifdef LIBRARY_ANECompiler
typedef void (^Completion)(uint32_t status, Object *details);
static struct { Object *options, *flags; Completion completion; } call;

static int compile(void)
{
    REQUIRE(call.options->kind == PLIST && call.flags->kind == PLIST);
    int status;
    Object *details = judge("ane", call.options->bytes, call.flags->bytes, PLIST, &status);
    if (!fault_is("no block call"))
        call.completion((uint32_t)status, details);
    destroy(details);
    return status;
}

static void *compile_late(void *unused)
{
    usleep(100000);
    compile();
    return unused;
}

int ANECCompile(Object *options, Object *flags, Completion completion)
{
    char path[4096];
    struct { void *isa; int flags, reserved; void *invoke; uint64_t *descriptor; } *block = (void *)completion;
    void *system = dlopen(in_root("usr/lib/libSystem.B.dylib", path), RTLD_NOW);
    REQUIRE(block->isa == dlsym(system, "_NSConcreteGlobalBlock"));
    REQUIRE(block->flags == 1 << 28 && block->descriptor[1] == 32);
    call.options = options, call.flags = flags, call.completion = completion;

    if (fault_is("noise")) {
        printf("\nanewb-answer:1\nreturned=1\nstatus=1\n\xff\xfe");
        fflush(stdout);
    }
    if (fault_is("crash")) {
        fprintf(stderr, "about to crash\n");
        raise(SIGKILL); /* which no sanitizer reports */
    }
    if (fault_is("hang")) {
        FILE *file = fopen(in_root("hanging", path), "w");
        fprintf(file, "%d", getpid());
        fclose(file);
        for (;;)
            pause();
    }
    if (fault_is("late")) {
        pthread_t thread;
        pthread_create(&thread, NULL, compile_late, NULL);
        pthread_detach(thread);
        return 0;
    }
    return compile() && !fault_is("returns 0 with status 1");
}
#endif
