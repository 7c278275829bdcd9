// Lets hand-written MSL run as C++20, with a threadgroup's threads in turns. What is not here does
// not compile.

namespace rlxops_metal {

using namespace rlxops_blocks;
constexpr unsigned simd_width = 32;
// `whole` is the group's size, unless it is the last along an axis and has fewer threads.
static uint3 groups, whole, size, group, all_threads;

inline uint3 threadgroups_per_grid() { return groups; }
inline uint3 threads_per_grid() { return all_threads; }
inline uint3 threads_per_threadgroup() { return size; }
inline uint3 dispatch_threads_per_threadgroup() { return whole; }
inline uint3 threadgroup_position_in_grid() { return group; }
inline uint3 thread_position_in_threadgroup() {
    return {current % size.x, current / size.x % size.y, current / size.x / size.y};
}
inline uint3 thread_position_in_grid() { return group * whole + thread_position_in_threadgroup(); }
inline uint3 thread_index_in_threadgroup() { return current; }
inline uint3 thread_index_in_simdgroup() { return current % simd_width; }
inline uint3 simdgroup_index_in_threadgroup() { return current / simd_width; }
inline uint3 simdgroups_per_threadgroup() { return (count + simd_width - 1) / simd_width; }
inline uint3 threads_per_simdgroup() { return simd_width; }
inline uint3 thread_execution_width() { return simd_width; }

struct BuiltIn {
    uint3 value;
    template <class P> std::remove_cvref_t<P> as() const {
        std::remove_cvref_t<P> given;
        if constexpr (metal::Scalar<decltype(given)>) given = value.x;
        else for (int i = 0; i < given.lanes; i++) given[i] = value[i];
        return given;
    }
};

// p is a buffer, and l is group memory. For the others, the function gets the bytes themselves.
template <char Kind, int Size> struct Listed {
    void *bytes;
    template <class P> P as() const {
        using T = std::remove_pointer_t<std::remove_reference_t<P>>;
        static_assert(Kind == 'p' || Kind == 'l' || sizeof(T) == Size,
                      "an argument has another size than the kernel file says");
        static_assert(Kind == 'p' || Kind == 'l' || Kind == 's' || (Kind == 'f') == metal::Real<std::remove_cv_t<T>>,
                      "an argument is a float, and the kernel file says integer, or the reverse");
        T *address = Kind == 'p' ? *(T **)bytes : (T *)bytes;
        if constexpr (std::is_pointer_v<P>) return address;
        else return *address;
    }
};

template <class... P, class... Source> void call(void (*function)(P...), Source... sources) {
    function(sources.template as<P>()...);
}

// `sizes` has the grid, the group, a word that Metal lacks, and all threads or else zeros.
inline void launch(void (*kernel)(void **), void **values, const unsigned *sizes) {
    groups = {sizes[0], sizes[1], sizes[2]}, whole = {sizes[3], sizes[4], sizes[5]};
    all_threads = sizes[7] ? uint3(sizes[7], sizes[8], sizes[9]) : groups * whole;
    body = kernel, arguments = values;
    if (whole.x * whole.y * whole.z > most_threads) fail("no GPU has so large a threadgroup");
    for (group.z = 0; group.z < groups.z; group.z++)
        for (group.y = 0; group.y < groups.y; group.y++)
            for (group.x = 0; group.x < groups.x; group.x++) {
                size = metal::min(whole, all_threads - group * whole);
                count = size.x * size.y * size.z;
                run_block([] {});
            }
}

// Joins what the lanes from `first` up to `end` offer, in pairs. Those that have ended take no part.
template <class T, class Join> T across(T value, int first, int end, T none, Join join) {
    static T offered[most_threads];
    offered[current] = value;
    wait(in_warp, ~0u);
    T parts[simd_width];
    int found = 0;
    for (int lane = first < 0 ? end : first; lane < end && lane < int(simd_width); lane++) {
        const unsigned other = current - current % simd_width + lane;
        if (other < count && threads[other].state != ended) parts[found++] = offered[other];
    }
    for (; found > 1; found = (found + 1) / 2)
        for (int i = 0; i < found / 2; i++) parts[i] = join(parts[i], parts[i + (found + 1) / 2]);
    wait(in_warp, ~0u);
    return found ? parts[0] : none;
}

}

namespace metal {

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
inline void threadgroup_barrier(mem_flags) { rlxops_blocks::wait(rlxops_blocks::at_barrier); }
inline void simdgroup_barrier(mem_flags) { rlxops_blocks::wait(rlxops_blocks::in_warp, ~0u); }

#define RLXOPS_ACROSS(name, first, end, none, joined) \
    template <class T> T name(T value, int by = 0) { \
        const int lane = rlxops_blocks::current % rlxops_metal::simd_width; \
        return rlxops_metal::across(value, first, end, T(none), [](T a, T b) { return T(joined); }); \
    }
RLXOPS_ACROSS(simd_sum, 0, 32, 0, a + b)
RLXOPS_ACROSS(simd_product, 0, 32, 1, a * b)
RLXOPS_ACROSS(simd_max, 0, 32, 0, max(a, b))
RLXOPS_ACROSS(simd_min, 0, 32, 0, min(a, b))
RLXOPS_ACROSS(simd_any, 0, 32, 0, a || b)
RLXOPS_ACROSS(simd_all, 0, 32, 1, a && b)
RLXOPS_ACROSS(simd_prefix_inclusive_sum, 0, lane + 1, 0, a + b)
RLXOPS_ACROSS(simd_prefix_exclusive_sum, 0, lane, 0, a + b)
RLXOPS_ACROSS(simd_broadcast_first, 0, 32, value, a)
RLXOPS_ACROSS(simd_broadcast, by, by + 1, value, a)
RLXOPS_ACROSS(simd_shuffle, by, by + 1, value, a)
RLXOPS_ACROSS(simd_shuffle_up, lane - by, lane - by + 1, value, a)
RLXOPS_ACROSS(simd_shuffle_down, lane + by, lane + by + 1, value, a)
RLXOPS_ACROSS(simd_shuffle_xor, lane ^ by, (lane ^ by) + 1, value, a)

// Only one thread runs at a time.
template <class T> struct atomic { T value; };
typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;
typedef atomic<float> atomic_float;
enum memory_order { memory_order_relaxed };
#define RLXOPS_ATOMIC(name, result) \
    template <class T, class V> T atomic_##name##_explicit(volatile atomic<T> *place, V value, memory_order) { \
        const T old = place->value; \
        place->value = result; \
        return old; \
    }
RLXOPS_ATOMIC(store, value) RLXOPS_ATOMIC(exchange, value) RLXOPS_ATOMIC(fetch_add, old + value)
RLXOPS_ATOMIC(fetch_max, max(old, T(value))) RLXOPS_ATOMIC(fetch_min, min(old, T(value)))
template <class T> T atomic_load_explicit(const volatile atomic<T> *place, memory_order) { return place->value; }

}

#define INFINITY __builtin_inff()
#define HUGE_VALF __builtin_inff()
#define NAN __builtin_nanf("")
#define FLT_MAX __FLT_MAX__
#define MAXFLOAT __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define HALF_MAX half(65504)
#define MAXHALF half(65504)
#define INT_MAX __INT_MAX__
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX (~0u)
#define M_E_F 2.718281828459045f
#define M_LN2_F 0.6931471805599453f
#define M_LOG2E_F 1.4426950408889634f
#define M_PI_F 3.141592653589793f
#define M_PI_2_F 1.5707963267948966f
#define M_2_SQRTPI_F 1.1283791670955126f
#define M_SQRT2_F 1.4142135623730951f
#define M_SQRT1_2_F 0.7071067811865476f
