#include "harness/check/instrument/library.h"

#include <llvm/IR/Function.h>

#include "harness/check/instrument/names.h"

namespace heaphammer::check {
namespace {

// Each of these also has a form for float and one for long double.
constexpr llvm::StringRef kMaths =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs fdim floor "
    "fma fmax fmin fmod hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround nan nearbyint "
    "nextafter nexttoward pow remainder rint round scalbln scalbn sin sinh sqrt tan tanh tgamma trunc";

// These keep no state that threads share, or only print.
constexpr llvm::StringRef kHarmless =
    "__ctype_* tolower toupper isalnum isalpha isblank iscntrl isdigit isgraph islower isprint "
    "ispunct isspace isupper isxdigit abs labs llabs div ldiv lldiv imaxabs ffs ffsl ffsll atoi atol atoll atof "
    "strerror bsearch getpagesize __getpagesize gnu_get_libc_version pthread_equal thrd_equal __sched_cpucount "
    "__udivti3 __umodti3 __divti3 __modti3 __muloti4 __mulsc3 __muldc3 __divsc3 __divdc3 "
    "memcmp bcmp memchr memrchr memmem strlen strnlen strcmp strncmp strcasecmp strncasecmp strchr strchrnul strrchr "
    "strstr strspn strcspn strpbrk wcslen wcsnlen "
    "stdin stdout stderr environ __environ program_invocation_name program_invocation_short_name "
    // Exceptions and run-time types.
    "__gxx_personality_v0 __gcc_personality_v0 _Unwind_Resume __cxa_allocate_exception __cxa_free_exception "
    "__cxa_init_primary_exception __cxa_throw __cxa_rethrow __cxa_begin_catch __cxa_end_catch __cxa_call_unexpected "
    "__cxa_pure_virtual __cxa_deleted_virtual __cxa_bad_* __cxa_throw_* __cxa_get_exception_ptr __dynamic_cast "
    "_ZTIS* _ZTINS* _ZTIN10__cxxabiv1* _ZTVS* _ZTVNS* _ZTVN10__cxxabiv1* _ZTTS* _ZTTNS* _ZSt7nothrow "
    "_ZSt15get_new_handlerv "
    "_ZSt18uncaught_exceptionv _ZSt19uncaught_exceptionsv _ZSt17rethrow_exception* _ZSt21__glibcxx_assert_fail* "
    "_ZNKSt9exception* _ZNKSt9bad_alloc* _ZNKSt8bad_cast* _ZNKSt11logic_error* _ZNKSt13runtime_error* "
    "_ZNKSt20bad_array_new_length* _ZNKSt17bad_function_call* _ZNKSt15__exception_ptr* _ZNKSt9type_info* "
    "_ZNSt3_V216generic_categoryEv _ZNSt3_V215system_categoryEv _ZSt15future_categoryv "
    // Hashing, strings and output of libstdc++.
    "_ZSt11_Hash_bytesPKvmm _ZNSt19_Sp_make_shared_tag5_S_eq* _ZNSaIcE* "
    "_ZNSt8ios_base4Init* _ZSt21ios_base_library_initv _ZSt4cerr _ZSt4cout _ZSt4clog _ZNKSt5ctype* _ZSt9use_facet* "
    "_ZNKSt9basic_ios*";

constexpr llvm::StringRef kWriting =
    "frexp frexpf frexpl modf modff modfl remquo remquof remquol sincos sincosf sincosl rand_r strtol strtoll strtoul "
    "strtoull strtod strtof strtold strtoimax strtoumax __isoc23_strto* sscanf __isoc99_sscanf __isoc23_sscanf "
    "pthread_mutexattr_* pthread_condattr_* pthread_rwlockattr_* sigemptyset sigfillset sigaddset sigdelset "
    // The constructors and destructors of libstdc++'s exceptions.
    "_ZNSt9exception* _ZNSt9bad_alloc* _ZNSt8bad_cast* _ZNSt12bad_weak_ptr* _ZNSt17bad_function_call* "
    "_ZNSt20bad_array_new_length* _ZNSt11logic_error* "
    "_ZNSt12length_error* _ZNSt12out_of_range* _ZNSt12domain_error* _ZNSt16invalid_argument* _ZNSt13runtime_error* "
    "_ZNSt11range_error* _ZNSt14overflow_error* _ZNSt15underflow_error* _ZNSt12system_error* _ZNSt12future_error* "
    "_ZNSt15__exception_ptr* _ZSt17current_exceptionv _ZNSt13__future_base12_Result_base* "
    // Its containers, strings and streams.
    "_ZNKSt8__detail20_Prime_rehash_policy* _ZNSt7__cxx1112basic_string* _ZSt8to_chars* _ZSt10from_chars* "
    "_ZNSo* _ZStls* _ZSt4endl* _ZSt5flush* _ZSt16__ostream_insert* _ZNSt9basic_ios* _ZNSt8ios_base* _ZNSt6locale* "
    "_ZNSi* _ZNSd* _ZStrs* _ZNSt15basic_streambuf* _ZNSt7__cxx1115basic_stringbuf* _ZNSt7__cxx1118basic_stringstream* "
    "_ZNSt7__cxx1119basic_istringstream* _ZNSt7__cxx1119basic_ostringstream* _ZNKSt7__cxx11* _ZNKRSt7__cxx11*";

constexpr llvm::StringRef kLockTaking =
    "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_clocklock pthread_rwlock_rdlock "
    "pthread_rwlock_wrlock pthread_rwlock_try* pthread_rwlock_timed* pthread_rwlock_clock* pthread_spin_lock "
    "pthread_spin_trylock mtx_lock mtx_trylock mtx_timedlock sem_wait sem_trywait sem_timedwait sem_clockwait";

constexpr llvm::StringRef kSynchronising =
    "__atomic_* pthread_mutex_* pthread_rwlock_* pthread_spin_* pthread_cond_* pthread_barrier_* pthread_once mtx_* "
    "cnd_* sem_* call_once syscall sched_yield thrd_yield nanosleep _ZNSt6thread15_M_start_thread* _ZNSt6thread4join* "
    "_ZNSt18condition_variable* llvm.x86.sse2.pause llvm.x86.sse2.mfence";

bool IsMaths(llvm::StringRef name) {
  return MatchesAny(name, kMaths) ||
         ((name.ends_with("f") || name.ends_with("l")) && MatchesAny(name.drop_back(), kMaths));
}

// The std::__throw_* functions, and the descriptions of the fundamental types and of pointers to them.
bool IsForThrowing(llvm::StringRef name) {
  if (name.consume_front("_ZSt")) return name.ltrim("0123456789").starts_with("__throw_");
  return name.consume_front("_ZTI") && name.ltrim("PKD").size() == 1;
}

}  // namespace

Library::Library(const std::vector<std::string>& stand_ins) {
  for (const std::string& name : stand_ins) stand_ins_.insert(name);
}

Library::Treatment Library::TreatmentOf(llvm::StringRef symbol) const {
  if (stand_ins_.contains(symbol)) return Treatment::kStandIn;
  if (MatchesAny(symbol, kHarmless) || IsMaths(symbol) || IsForThrowing(symbol)) return Treatment::kHarmless;
  return MatchesAny(symbol, kWriting) ? Treatment::kWriting : Treatment::kUnmodelled;
}

llvm::StringRef LibraryCallee(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const auto* callee = call != nullptr ? llvm::dyn_cast<llvm::Function>(call->getCalledOperand()) : nullptr;
  return callee != nullptr && callee->isDeclaration() ? callee->getName() : "";
}

bool TakesLock(llvm::StringRef function) { return MatchesAny(function, kLockTaking); }

bool Synchronises(llvm::StringRef function) { return MatchesAny(function, kSynchronising); }

}  // namespace heaphammer::check
