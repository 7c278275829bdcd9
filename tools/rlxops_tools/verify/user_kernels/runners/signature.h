// Holds a C++ or CUDA function's parameters against the kernel file. It needs no library header.

namespace rlxops_signature {

template <class T> struct plain { using type = T; };
template <class T> struct plain<const T> { using type = T; };
template <class T> struct plain<T &> : plain<T> {};

template <class T> constexpr char kind = __is_class(T) ? 's' : 'i';
template <class T> constexpr char kind<T *> = 'p';
template <> inline constexpr char kind<float> = 'f';
template <> inline constexpr char kind<double> = 'f';

template <char Kind, int Size> struct listed {};
template <class... Parameters> struct list {};
template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

// p is a pointer, i an integer, f a float and s a struct, each with its size in bytes.
template <class Result, class... P>
list<listed<kind<typename plain<P>::type>, sizeof(P)>...> of(Result (*)(P...));

template <class InTheSource, class InTheFile> struct check {
    static_assert(same<InTheSource, InTheFile>,
                  "the function's parameters are not the 'arguments' of the kernel file");
};

template <int... Index, class Result, class... P>
void call(Result (*function)(P...), void **values) {
    function(*(typename plain<P>::type *)values[Index]...);
}

}
