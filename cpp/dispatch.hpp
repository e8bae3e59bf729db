// The builds of the kernel that this processor can run.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sweep.hpp"

namespace ordmap {

namespace baseline {
extern const Kernel kernel;
}
namespace avx2 {
extern const Kernel kernel;
}
namespace avx512 {
extern const Kernel kernel;
}

// Slowest first. The compiler's checks include the operating system's support for the registers.
inline std::vector<std::pair<std::string, const Kernel*>> usable_kernels() {
    std::vector<std::pair<std::string, const Kernel*>> kernels{{"baseline", &baseline::kernel}};
#if defined(ORDMAP_X86_BUILDS)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return kernels;
    kernels.emplace_back("avx2", &avx2::kernel);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        kernels.emplace_back("avx512", &avx512::kernel);
#endif
    return kernels;
}

}  // namespace ordmap
