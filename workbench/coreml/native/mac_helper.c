/* Makes one call into Apple's frameworks, as an ordinary user, and exits.
 *
 *   mac-helper ROOT SECONDS coreml MODEL              a .mlmodel or .mlpackage to a .mlmodelc
 *   mac-helper ROOT SECONDS espresso NETWORK FOLDER/  a model.espresso.net to FOLDER/net.plist
 *   mac-helper ROOT SECONDS ane OUTPUT WAIT_SECONDS   ANECCompile, given options.plist and flags.plist
 *
 * ROOT goes before the path of each library. It is empty but for a stand-in's. The libraries print what
 * they like, so the result is lines of KEY=VALUE in the file `report`, and the status dictionary in
 * `status.plist`. The helper stops after SECONDS, or as soon as its standard input closes.
 *
 * The calls are as in freedomtan/coreml_to_ane_hwx and joshuaswarren/ane-linux-experiments.
 */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM "/usr/lib/libSystem.B.dylib"
#define OBJC "/usr/lib/libobjc.A.dylib"
#define CORE_FOUNDATION "/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation"
#define CORE_ML "/System/Library/Frameworks/CoreML.framework/CoreML"
#define ESPRESSO "/System/Library/PrivateFrameworks/Espresso.framework/Espresso"
#define ANE_COMPILER "/System/Library/PrivateFrameworks/ANECompiler.framework/ANECompiler"

enum { EXIT_USAGE = 2, EXIT_MISSING = 3, EXIT_TIME_LIMIT = 124, EXIT_ABANDONED = 125 };
enum { TEXT_BYTES = 8192, MAX_SECONDS = 86400, STEPS_A_SECOND = 50 };
enum { UTF8 = 0x08000100, BINARY_PLIST = 200, BLOCK_IS_GLOBAL = 1 << 28 };

typedef void *Ref; /* a CoreFoundation or Objective-C object */

static const char *root;
static FILE *report;

static struct {
    Ref (*DataCreate)(Ref, const uint8_t *, long);
    const uint8_t *(*DataGetBytePtr)(Ref);
    long (*DataGetLength)(Ref);
    Ref (*PropertyListCreateWithData)(Ref, Ref, unsigned long, long *, Ref *);
    Ref (*PropertyListCreateData)(Ref, Ref, long, unsigned long, Ref *);
    Ref (*URLCreateFromFileSystemRepresentation)(Ref, const uint8_t *, long, unsigned char);
    unsigned char (*URLGetFileSystemRepresentation)(Ref, unsigned char, uint8_t *, long);
    Ref (*CopyDescription)(Ref);
    unsigned char (*StringGetCString)(Ref, char *, long, uint32_t);
    void (*Release)(Ref);
} cf;

static void say(const char *key, const char *value)
{
    fprintf(report, "%s=%s\n", key, value);
    fflush(report);
}

static void say_number(const char *key, long long value)
{
    fprintf(report, "%s=%lld\n", key, value);
    fflush(report);
}

static _Noreturn void missing(const char *what)
{
    say("missing", what);
    exit(EXIT_MISSING);
}

static _Noreturn void fail(const char *what)
{
    perror(what);
    exit(EXIT_FAILURE);
}

/* System libraries are in the shared cache and have no file, so only dlopen can tell if one is there. */
static void *library(const char *path)
{
    char whole[TEXT_BYTES];
    snprintf(whole, sizeof whole, "%s%s", root, path);
    void *handle = dlopen(whole, RTLD_NOW);
    if (!handle) {
        fprintf(stderr, "%s\n", dlerror());
        missing(path);
    }
    return handle;
}

static void *symbol(const char *path, const char *name)
{
    void *address = dlsym(library(path), name);
    if (!address)
        missing(name);
    return address;
}

static void load_core_foundation(void)
{
#define LOAD(name) cf.name = symbol(CORE_FOUNDATION, "CF" #name)
    LOAD(DataCreate);
    LOAD(DataGetBytePtr);
    LOAD(DataGetLength);
    LOAD(PropertyListCreateWithData);
    LOAD(PropertyListCreateData);
    LOAD(URLCreateFromFileSystemRepresentation);
    LOAD(URLGetFileSystemRepresentation);
    LOAD(CopyDescription);
    LOAD(StringGetCString);
    LOAD(Release);
#undef LOAD
}

static void print_description(Ref object)
{
    char text[8 * TEXT_BYTES];
    Ref description = cf.CopyDescription(object);
    if (!description)
        return;
    if (cf.StringGetCString(description, text, sizeof text, UTF8))
        fprintf(stderr, "%s\n", text);
    cf.Release(description);
}

/* +[MLModel compileModelAtURL:error:], which leaves its result in a temporary folder of its own. */
static void run_core_ml(const char *model)
{
    Ref (*get_class)(const char *) = symbol(OBJC, "objc_getClass");
    Ref (*get_selector)(const char *) = symbol(OBJC, "sel_registerName");
    Ref (*get_method)(Ref, Ref) = symbol(OBJC, "class_getClassMethod");
    Ref (*send)(Ref, Ref, Ref, Ref *) = symbol(OBJC, "objc_msgSend");
    library(CORE_ML);
    Ref model_class = get_class("MLModel"), selector = get_selector("compileModelAtURL:error:");
    if (!model_class)
        missing("MLModel");
    if (!get_method(model_class, selector))
        missing("+[MLModel compileModelAtURL:error:]");

    struct stat status;
    if (stat(model, &status))
        fail(model);
    Ref url = cf.URLCreateFromFileSystemRepresentation(NULL, (const uint8_t *)model, (long)strlen(model),
                                                       S_ISDIR(status.st_mode));
    Ref error = NULL, compiled = send(model_class, selector, url, &error);
    char path[TEXT_BYTES];
    if (compiled && cf.URLGetFileSystemRepresentation(compiled, 1, (uint8_t *)path, sizeof path))
        say("compiled", path);
    else if (error)
        print_description(error);
    cf.Release(url);
}

static int espresso_step(const char *name, int result)
{
    if (result) {
        say("failed", name);
        say_number("returned", result);
    }
    return !result;
}

static void run_espresso(char *network, char *folder)
{
    void *(*create_context)(uint64_t, uint64_t) = symbol(ESPRESSO, "espresso_create_context");
    void *(*create_plan)(void *, uint64_t) = symbol(ESPRESSO, "espresso_create_plan");
    int (*add_network)(void *, char *, uint64_t, uint64_t *) = symbol(ESPRESSO, "espresso_plan_add_network");
    int (*build)(void *) = symbol(ESPRESSO, "espresso_plan_build");
    int (*dump)(void *, char **) = symbol(ESPRESSO, "espresso_dump_ir");
    int (*destroy_plan)(void *) = symbol(ESPRESSO, "espresso_plan_destroy");
    int (*destroy_context)(void *) = symbol(ESPRESSO, "espresso_context_destroy");

    void *context = create_context(0x2718, 0xffffffff);
    if (!espresso_step("espresso_create_context", !context))
        return;
    void *plan = create_plan(context, 0);
    uint64_t handle[2] = {0, 0};
    if (espresso_step("espresso_create_plan", !plan) &&
        espresso_step("espresso_plan_add_network", add_network(plan, network, 0x10010, handle)) &&
        espresso_step("espresso_plan_build", build(plan)))
        espresso_step("espresso_dump_ir", dump(plan, &folder));
    if (plan)
        destroy_plan(plan);
    destroy_context(context);
}

/* What `^(uint32_t status, CFDictionaryRef details) {...}` compiles to, by Clang's Block ABI. */
struct block {
    void *isa;
    int flags, reserved;
    void (*invoke)(struct block *, uint32_t, Ref);
    const struct block_descriptor { uint64_t reserved, size; } *descriptor;
};

enum { NO_STATUS = -1 };
static _Atomic long long compiler_status = NO_STATUS;

/* It may run on any thread, and `details` dies when it returns. */
static void on_status(struct block *block, uint32_t status, Ref details)
{
    (void)block;
    Ref data = details ? cf.PropertyListCreateData(NULL, details, BINARY_PLIST, 0, NULL) : NULL;
    if (data) {
        FILE *file = fopen("status.plist", "wb");
        if (file) {
            fwrite(cf.DataGetBytePtr(data), 1, (size_t)cf.DataGetLength(data), file);
            fclose(file);
        }
        cf.Release(data);
    } else if (details && status) {
        print_description(details);
    }
    compiler_status = status;
}

static Ref read_plist(const char *path)
{
    uint8_t bytes[4 * TEXT_BYTES];
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(path);
    Ref data = cf.DataCreate(NULL, bytes, (long)fread(bytes, 1, sizeof bytes, file));
    fclose(file);
    Ref plist = cf.PropertyListCreateWithData(NULL, data, 0, NULL, NULL);
    cf.Release(data);
    if (!plist) {
        errno = EINVAL;
        fail(path);
    }
    return plist;
}

static int is_finished(const char *output)
{
    struct stat file;
    long long status = compiler_status;
    return status > 0 || (status == 0 && !stat(output, &file) && file.st_size > 0);
}

/* The block and the file may both come after the call returns, so all that the call is given is static. */
static void run_ane_compiler(const char *output, int wait_seconds)
{
    static const struct block_descriptor descriptor = {0, sizeof(struct block)};
    static struct block block = {NULL, BLOCK_IS_GLOBAL, 0, on_status, &descriptor};
    static volatile Ref options, flags;
    int (*compile)(Ref, Ref, struct block *) = symbol(ANE_COMPILER, "ANECCompile");
    block.isa = symbol(SYSTEM, "_NSConcreteGlobalBlock");
    options = read_plist("options.plist");
    flags = read_plist("flags.plist");

    int returned = compile(options, flags, &block);
    for (int steps = wait_seconds * STEPS_A_SECOND; steps > 0 && !returned && !is_finished(output); steps--)
        poll(NULL, 0, 1000 / STEPS_A_SECOND);
    say_number("returned", returned);
    if (compiler_status != NO_STATUS)
        say_number("status", compiler_status);
}

/* Nothing is sent while the helper runs, so input that can be read is a connection that has closed. */
static void *watch(void *seconds)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    int ready;
    do
        ready = poll(&input, 1, 1000 * (int)(intptr_t)seconds);
    while (ready < 0 && errno == EINTR);
    _exit(ready ? EXIT_ABANDONED : EXIT_TIME_LIMIT);
}

static _Noreturn void usage(void)
{
    fprintf(stderr, "mac-helper is started by `anewb compile`; its source lists the arguments\n");
    exit(EXIT_USAGE);
}

static int seconds_of(const char *text)
{
    char *end;
    long seconds = strtol(text, &end, 10);
    if (end == text || *end || seconds < 0 || seconds > MAX_SECONDS)
        usage();
    return (int)seconds;
}

int main(int count, char **words)
{
    if (count < 5)
        usage();
    root = words[1];
    pthread_t watcher;
    if ((errno = pthread_create(&watcher, NULL, watch, (void *)(intptr_t)seconds_of(words[2]))))
        fail("pthread_create");
    if (!(report = fopen("report", "w")))
        fail("report");

    load_core_foundation();
    void *(*push_pool)(void) = symbol(OBJC, "objc_autoreleasePoolPush");
    push_pool(); /* never drained: the process ends first */
    if (count == 5 && !strcmp(words[3], "coreml"))
        run_core_ml(words[4]);
    else if (count == 6 && !strcmp(words[3], "espresso"))
        run_espresso(words[4], words[5]);
    else if (count == 6 && !strcmp(words[3], "ane"))
        run_ane_compiler(words[4], seconds_of(words[5]));
    else
        usage();
    return EXIT_SUCCESS;
}
