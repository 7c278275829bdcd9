// The plans of recent calls, by their signatures. All of this runs under the GIL.
#include "front.h"

// When it is full, it starts anew.
enum { MOST_PLANS = 1024, PLACES = 2 * MOST_PLANS };

static plan *table[PLACES];
static int plan_count;

static bool matches(const plan *held, const call *c) {
    if (held->hash != c->hash || held->word_count != c->word_count) return false;
    if (memcmp(held->signature, c->words, (size_t)c->word_count * sizeof *c->words)) return false;
    return !held->is_exact ||
           !memcmp(held->lengths, c->lengths, (size_t)c->length_count * sizeof *c->lengths);
}

static plan **place_of(const call *c) {
    size_t place = c->hash % PLACES;
    while (table[place] && !matches(table[place], c)) place = (place + 1) % PLACES;
    return &table[place];
}

plan *find_plan(const call *c) {
    plan *found = *place_of(c);
    if (found) found->references++;
    return found;
}

void release_plan(plan *held) {
    if (--held->references) return;
    for (int index = 0; index < held->named_count; index++) Py_DECREF(held->named[index]);
    Py_DECREF(held->described);
    PyMem_Free(held);
}

void forget_plans(void) {
    // Releasing may run Python, which may call again, so the table is empty before that.
    plan *forgotten = NULL;
    for (int place = 0; plan_count; place++) {
        if (!table[place]) continue;
        table[place]->next_forgotten = forgotten;
        forgotten = table[place];
        table[place] = NULL;
        plan_count--;
    }
    while (forgotten) {
        plan *next = forgotten->next_forgotten;
        release_plan(forgotten);
        forgotten = next;
    }
}

int remember_plan(const call *c, PyObject *from_python) {
    PyObject *words, *computes, *dtypes, *owned;
    int is_exact;
    if (!PyArg_ParseTuple(from_python, "SpOO!O", &words, &is_exact, &computes, &PyTuple_Type,
                          &dtypes, &owned))
        return -1;
    plan **place = place_of(c);
    if (*place || plan_count >= MOST_PLANS) {
        if (!*place) forget_plans();
        return 0;
    }
    const size_t signature_bytes = (size_t)c->word_count * sizeof *c->words;
    plan *made = PyMem_Malloc(sizeof *made + signature_bytes);
    if (!made) return PyErr_NoMemory(), -1;
    *made = (plan){
        .references = 1,
        .hash = c->hash,
        .signature = memcpy(made + 1, c->words, signature_bytes),
        .word_count = c->word_count,
        .is_exact = is_exact,
        .words = (const int64_t *)PyBytes_AsString(words),
        .described = Py_NewRef(from_python),
        .computes = computes == Py_None ? NULL : computes,
        .dtypes = dtypes,
        .named_count = c->named_count,
    };
    memcpy(made->lengths, c->lengths, (size_t)c->length_count * sizeof *c->lengths);
    for (int index = 0; index < c->named_count; index++)
        made->named[index] = Py_NewRef(c->named[index]);
    *place = made;
    plan_count++;
    return 0;
}
