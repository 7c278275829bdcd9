// Work runs at once, but vector clocks tell whether a real device would have had to keep its order.
// No stream waits for the default one unasked, and no work is done until the host has waited for it.
#include <stdint.h>
#include <stdlib.h>

// A stream's handle is its index, but 0 is stream 1, the legacy default one. Index 0 is the host.
enum { HOST = 0, STREAMS = 8, MOST_ALLOCATIONS = 256, NOT_READY = 600 };

typedef struct {
    int64_t at[STREAMS];
} moment;

typedef struct {
    char *start;
    size_t size;
    moment read, written;
} allocation;

static moment clocks[STREAMS];
static allocation allocations[MOST_ALLOCATIONS];
int mock_races, mock_host_waits, mock_events, mock_copies, mock_modules;

static int stream_index(intptr_t stream) { return stream ? (int)stream : 1; }

static void join(moment *later, const moment *earlier) {
    for (int index = 0; index < STREAMS; index++)
        if (later->at[index] < earlier->at[index]) later->at[index] = earlier->at[index];
}

static int follows(const moment *later, const moment *earlier) {
    for (int index = 0; index < STREAMS; index++)
        if (later->at[index] < earlier->at[index]) return 0;
    return 1;
}

static allocation *holder(const void *address) {
    for (allocation *each = allocations; each < allocations + MOST_ALLOCATIONS; each++)
        if ((size_t)((const char *)address - each->start) < each->size) return each;
    return NULL;
}

static void touch(int index, const void *address, int writes) {
    allocation *touched = holder(address);
    // A real tensor's memory, or the host's. The record of calls judges those.
    if (!touched) return;
    moment *now = &clocks[index];
    join(now, &clocks[HOST]);
    now->at[index]++;
    mock_races += !follows(now, &touched->written) || (writes && !follows(now, &touched->read));
    (writes ? &touched->written : &touched->read)->at[index] = now->at[index];
}

static void host_waits(intptr_t stream) {
    join(&clocks[HOST], &clocks[stream_index(stream)]);
    mock_host_waits++;
}

// What another library does on a stream of its own.
void *mock_allocate(size_t size) {
    allocation *slot = allocations;
    while (slot->size)
        if (++slot == allocations + MOST_ALLOCATIONS) abort();
    *slot = (allocation){.start = aligned_alloc(256, (size + 255) / 256 * 256), .size = size};
    return slot->start;
}

void mock_touch(int stream, const void *address, int writes) { touch(stream_index(stream), address, writes); }
void mock_order(int first, int then) { join(&clocks[stream_index(then)], &clocks[stream_index(first)]); }
