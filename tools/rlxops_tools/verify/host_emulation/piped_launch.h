// Makes a program of a C kernel. It reads one launch from its input, and writes the results out.
#include <stdio.h>
#include <stdlib.h>

static void *received(size_t size) {
    void *block = malloc(size + 1);
    if (!block || fread(block, 1, size, stdin) != size) exit(1);
    return block;
}

int main(void) {
    // The first block is the arguments, and the written buffers follow.
    const struct { uint32_t opcode, groups, written, blocks; } *head = received(sizeof *head);
    const uint32_t *sizes = received(head->blocks * sizeof *sizes);
    void *blocks[head->blocks];
    for (uint32_t i = 0; i < head->blocks; i++) blocks[i] = received(sizes[i]);
    compute((int)head->opcode, blocks + 1, blocks[0], head->groups);
    for (uint32_t i = 1; i <= head->written; i++) fwrite(blocks[i], 1, sizes[i], stdout);
    return fflush(stdout);
}
