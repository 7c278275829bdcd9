// How many CPUs the process can keep busy.
#ifndef CPUS_H
#define CPUS_H

// Those that it may run on, or fewer if a quota pays for fewer.
int count_usable_cpus(void);

// The tightest quota of a process's cgroups and their ancestors, in CPUs and rounded up, or INT_MAX
// if there is none. The arguments name its `cgroup` and `mountinfo` files.
int cpu_quota(const char *cgroups, const char *mounts);

#endif
