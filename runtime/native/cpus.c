#define _GNU_SOURCE
#include "cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_BYTES = 4096 };

static int fewer(int a, int b) { return a < b ? a : b; }

static int count_allowed_cpus(void) {
#ifdef __linux__
    for (size_t capacity = CPU_SETSIZE; capacity <= 64 * CPU_SETSIZE; capacity *= 2) {
        cpu_set_t *set = CPU_ALLOC(capacity);
        const size_t bytes = CPU_ALLOC_SIZE(capacity);
        const int count =
            set && sched_getaffinity(0, bytes, set) == 0 ? CPU_COUNT_S(bytes, set) : 0;
        CPU_FREE(set);
        if (count) return count;
    }
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (int)online : 1;
}

// Returns how many numbers the file starts with, up to two.
static int read_numbers(const char *folder, const char *name, long long *numbers) {
    char path[PATH_BYTES];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_BYTES) return 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    const int count = fscanf(file, "%lld %lld", &numbers[0], &numbers[1]);
    fclose(file);
    return count;
}

// Version 2 writes no limit as "max", and version 1 as -1.
static int quota_in(const char *folder) {
    long long numbers[3] = {0};
    if (read_numbers(folder, "cpu.max", numbers) < 2) {
        read_numbers(folder, "cpu.cfs_quota_us", numbers);
        read_numbers(folder, "cpu.cfs_period_us", numbers + 1);
    }
    const long long quota = numbers[0], period = numbers[1];
    if (quota <= 0 || period <= 0 || quota / period >= INT_MAX) return INT_MAX;
    return (int)((quota - 1) / period + 1);
}

// A mount shows the cgroups from `root` down. The group may be named from outside that view.
static int quota_under(const char *mount_point, const char *root, const char *group) {
    const size_t hidden = strcmp(root, "/") ? strlen(root) : 0;
    const bool is_shown = strncmp(group, root, hidden) == 0 && group[hidden] == '/' &&
                          strncmp(group + hidden, "/../", 4) != 0;
    char folder[PATH_BYTES];
    if (snprintf(folder, sizeof folder, "%s%s", mount_point, is_shown ? group + hidden : "") >=
        PATH_BYTES)
        return INT_MAX;
    int quota = quota_in(folder);
    for (char *slash; (slash = strrchr(folder + strlen(mount_point), '/'));) {
        *slash = '\0';
        quota = fewer(quota, quota_in(folder));
    }
    return quota;
}

static bool lists_cpu(char *names) {
    for (const char *name; (name = strsep(&names, ","));)
        if (strcmp(name, "cpu") == 0) return true;
    return false;
}

// mountinfo writes a space, a tab, a newline and a backslash in octal.
static char *unescaped(char *path) {
    char *to = path;
    for (const char *from = path; *from; to++) {
        unsigned code;
        int length = 0;
        const bool is_escape = sscanf(from, "\\%3o%n", &code, &length) == 1;
        *to = is_escape ? (char)code : *from;
        from += is_escape ? length : 1;
    }
    *to = '\0';
    return path;
}

// A line is: id parent device root mount_point options [tags] - type source super_options
static int quota_of_group(const char *mounts, bool is_version_2, const char *group) {
    FILE *file = fopen(mounts, "re");
    int quota = INT_MAX;
    char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        char *front = line, *back = strstr(line, is_version_2 ? " - cgroup2 " : " - cgroup ");
        if (!back || !(is_version_2 || lists_cpu(strtok_r(strrchr(back, ' '), " \n", &back))))
            continue;
        for (int field = 0; field < 3; field++) strsep(&front, " ");
        char *root = strsep(&front, " "), *mount_point = strsep(&front, " ");
        if (mount_point)
            quota = fewer(quota, quota_under(unescaped(mount_point), unescaped(root), group));
    }
    free(line);
    if (file) fclose(file);
    return quota;
}

// A line is id:controllers:group, with no controllers in version 2.
int cpu_quota(const char *cgroups, const char *mounts) {
    FILE *file = fopen(cgroups, "re");
    int quota = INT_MAX;
    char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group) continue;
        const bool is_version_2 = !*controllers;
        if (is_version_2 || lists_cpu(controllers))
            quota = fewer(quota, quota_of_group(mounts, is_version_2, group));
    }
    free(line);
    if (file) fclose(file);
    return quota;
}

int count_usable_cpus(void) {
    return fewer(count_allowed_cpus(), cpu_quota("/proc/self/cgroup", "/proc/self/mountinfo"));
}
