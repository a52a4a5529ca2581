// Kernels, the sites that launch them, and the rules about those.
#include "tracer.h"

#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A kernel that is launched with thousands of grids is launched from a few lines.
enum { STACKS_PER_KERNEL = 16 };

// Never held across a call into a runtime, whose own threads may be waiting for it.
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t snapshot_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static void *kernels, *sites;
static int kernel_count, site_count;
static Rule *rules;
static bool has_snapshot_rules;

// ---- Rules, as `rules.py` writes them

static bool read_geometry(FILE *file, Geometry *geometry)
{
    uint64_t numbers[sizeof *geometry / sizeof(uint64_t)];
    for (size_t at = 0; at < COUNT(numbers); at++)
        if (fscanf(file, "%" SCNu64, &numbers[at]) != 1)
            return false;
    memcpy(geometry, numbers, sizeof numbers);
    return true;
}

static bool read_snapshot(FILE *file, Rule *rule)
{
    if (fscanf(file, "%d %" SCNu64 " %zu %zu", &rule->number, &rule->ordinal,
               &rule->parameter_count, &rule->variable_count) != 4)
        return false;
    rule->parameter_offsets = calloc(rule->parameter_count + 1, sizeof(size_t));
    rule->parameter_sizes = calloc(rule->parameter_count + 1, sizeof(size_t));
    rule->variables = calloc(rule->variable_count + 1, sizeof(char *));
    for (size_t at = 0; at < rule->parameter_count; at++)
        if (fscanf(file, "%zu %zu", &rule->parameter_offsets[at], &rule->parameter_sizes[at]) != 2)
            return false;
    for (size_t at = 0; at < rule->variable_count; at++)
        if (fscanf(file, "%ms", &rule->variables[at]) != 1)
            return false;
    return true;
}

static bool read_rule(FILE *file, Rule *rule)
{
    char action[16];
    if (fscanf(file, "%15s %16" SCNx64 "%16" SCNx64 " %ms", action, &rule->code.high,
               &rule->code.low, &rule->name) != 4 ||
        !read_geometry(file, &rule->geometry))
        return false;
    rule->is_change = !strcmp(action, "change");
    return rule->is_change ? read_geometry(file, &rule->changed) : read_snapshot(file, rule);
}

static void read_rules(void)
{
    char path[PATH_MAX];
    FILE *file = fopen(trace_path(path, "rules"), "re");
    if (!file)
        return;
    for (Rule rule = {0}; read_rule(file, &rule); rule = (Rule){0}) {
        rule.next = rules;
        rules = memcpy(malloc(sizeof rule), &rule, sizeof rule);
        has_snapshot_rules |= !rule.is_change;
    }
    fclose(file);
}

static const Rule *all_rules(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_rules);
    return rules;
}

bool snapshots_are_wanted(void)
{
    return all_rules() && has_snapshot_rules;
}

static bool is_about(const Rule *rule, const Site *site)
{
    return !memcmp(&rule->geometry, &site->geometry, sizeof site->geometry) &&
           !memcmp(&rule->code, &site->kernel->code, sizeof rule->code) &&
           !strcmp(rule->name, site->kernel->name);
}

// ---- Kernels and sites

static int compare_kernels(const void *one, const void *other)
{
    const Kernel *a = one, *b = other;
    int order = memcmp(&a->code, &b->code, sizeof a->code);
    order = order ? order : a->device - b->device;
    return order ? order : strcmp(a->name, b->name);
}

Kernel *kernel_named(const Code *code, const char *name, int device)
{
    Kernel wanted = {.name = name, .code = code->identity, .device = device};
    pthread_mutex_lock(&table_lock);
    Kernel **found = tfind(&wanted, &kernels, compare_kernels);
    Kernel *kernel = found ? *found : NULL;
    if (!kernel) {
        wanted.name = strdup(name);
        wanted.number = kernel_count++;
        kernel = memcpy(malloc(sizeof wanted), &wanted, sizeof wanted);
        tsearch(kernel, &kernels, compare_kernels);
        fprintf(event_begin("kernel"), ",\"kernel\":%d,\"device\":%d", kernel->number, device);
        event_text("name", name);
        event_text("runtime", code->runtime);
        if (code->format) {
            char folder[PATH_MAX];
            event_text("format", code->format);
            event_text("identity", digest_text(code->identity).digits);
            event_text("file", digest_text(code->file).digits);
            event_text("options", code->options ? code->options : "");
            event_text("folder", getcwd(folder, sizeof folder) ? folder : "/");
        }
        event_end();
    }
    pthread_mutex_unlock(&table_lock);
    return kernel;
}

static int compare_sites(const void *one, const void *other)
{
    const Site *a = one, *b = other;
    int order = a->kernel->number - b->kernel->number;
    return order ? order : memcmp(&a->geometry, &b->geometry, sizeof a->geometry);
}

static void describe_site(const Site *site)
{
    const Geometry *it = &site->geometry;
    FILE *event = event_begin("site");
    fprintf(event, ",\"site\":%d,\"kernel\":%d,\"is_changed\":%s", site->number,
            site->kernel->number, site->launched == it ? "false" : "true");
    fprintf(event, ",\"block\":[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", it->block[0], it->block[1],
            it->block[2]);
    fprintf(event, ",\"grid\":[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", it->grid[0], it->grid[1],
            it->grid[2]);
    fprintf(event, ",\"shared_bytes\":%" PRIu64 ",\"axes\":%" PRIu64 ",\"kind\":%" PRIu64,
            it->shared_bytes, it->axes, it->kind);
    event_end();
}

Site *site_of(Kernel *kernel, const Geometry *geometry)
{
    Site wanted = {.kernel = kernel, .geometry = *geometry};
    bool wants_stack = false;
    pthread_mutex_lock(&table_lock);
    Site **found = tfind(&wanted, &sites, compare_sites);
    Site *site = found ? *found : NULL;
    if (!site) {
        site = memcpy(malloc(sizeof wanted), &wanted, sizeof wanted);
        site->number = site_count++;
        site->launched = &site->geometry;
        for (const Rule *rule = all_rules(); rule; rule = rule->next)
            if (rule->is_change && is_about(rule, site))
                site->launched = &rule->changed;
        tsearch(site, &sites, compare_sites);
        describe_site(site);
        wants_stack = geometry->kind != UNSEEN && kernel->stacks++ < STACKS_PER_KERNEL;
    }
    pthread_mutex_unlock(&table_lock);
    // Only the first run's stacks are read, and it has no rules.
    if (wants_stack && trace_is_timed() && !all_rules())
        record_stack(site->number);
    return site;
}

Launch launch_begin(Kernel *kernel, const Geometry *geometry)
{
    Launch launch = {.site = site_of(kernel, geometry)};
    if (snapshots_are_wanted())
        pthread_mutex_lock(&snapshot_lock);
    launch.ordinal = __atomic_fetch_add(&launch.site->count, 1, __ATOMIC_RELAXED);
    for (const Rule *rule = has_snapshot_rules ? rules : NULL; rule; rule = rule->next)
        if (!rule->is_change && rule->ordinal == launch.ordinal && is_about(rule, launch.site))
            launch.snapshot = rule;
    return launch;
}

void launch_end(void)
{
    if (has_snapshot_rules)
        pthread_mutex_unlock(&snapshot_lock);
}

// ---- Maps from handles

typedef struct {
    const void *key[2];
    void *value;
} Entry;

static int compare_entries(const void *one, const void *other)
{
    return memcmp(one, other, sizeof((Entry *)0)->key);
}

void *handle_get(void *const *map, const void *handle, const void *scope)
{
    Entry **found = tfind(&(Entry){.key = {handle, scope}}, map, compare_entries);
    return found ? (*found)->value : NULL;
}

void handle_set(void **map, const void *handle, const void *scope, void *value)
{
    Entry wanted = {{handle, scope}, value};
    Entry **found = tfind(&wanted, map, compare_entries);
    if (found)
        (*found)->value = value;
    else
        tsearch(memcpy(malloc(sizeof wanted), &wanted, sizeof wanted), map, compare_entries);
}

void handle_clear(void **map)
{
    tdestroy(*map, free);
    *map = NULL;
}
