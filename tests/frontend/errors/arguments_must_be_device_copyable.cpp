// RUN: %refuse -w -fsyntax-only %s 2>&1 | FileCheck %s --implicit-check-not=error:
#include <sycl/sycl.hpp>

struct Mesh {
  int size;
  std::vector<float> cells[2];
};
struct Named : std::string {};
struct Counted {
  Counted() = default;
  Counted(const Counted&) {}
};
struct Declared : Counted {};
struct DeclaredByValue : Counted {};
template <> struct sycl::is_device_copyable<Declared> : std::true_type {};
template <> inline constexpr bool sycl::is_device_copyable_v<DeclaredByValue> = true;

struct Functor {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot hold 'table' of type 'std::shared_ptr<int>', which is not device copyable
  std::shared_ptr<int> table;
  void operator()() const {}
};

struct Sum {
  std::vector<int> history;
  int operator()(int x, int y) const { return x + y; }
};

void refused(sycl::handler& group, std::vector<float> weights, Mesh mesh, Named named,
             std::function<int()> function, std::optional<std::string> text, Counted counted,
             sycl::buffer<int> buffer, sycl::host_accessor<int> on_host, int* total) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot capture 'weights' of type 'std::vector<float>', which
  group.parallel_for(4, [=](sycl::id<1> i) { weights[i]; });
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}} 'weights' of type 'std::vector<float>'
  group.single_task([&] { weights[0]; });
  // CHECK-DAG: error: {{.*}} 'mesh.cells' of type 'std::vector<float>[2]'
  group.single_task([mesh] {});
  // CHECK-DAG: error: {{.*}} 'named' of type 'std::string'
  group.single_task([named] {});
  // CHECK-DAG: error: {{.*}} 'function' of type 'std::function<int ()>'
  // CHECK-DAG: error: {{.*}} 'text' of type 'std::optional<std::string>'
  group.single_task([function, text] {});
  // CHECK-DAG: error: {{.*}} 'inner.counted' of type 'Counted'
  group.single_task([inner = [counted] {}] {});
  // CHECK-DAG: error: {{.*}} 'buffer' of type 'sycl::buffer<int>'
  // CHECK-DAG: error: {{.*}} 'on_host' of type 'sycl::host_accessor<int>'
  group.single_task([buffer, on_host] {});
  group.single_task(Functor());
  // CHECK-DAG: error: {{.*}} 'history' of type 'std::vector<int>'
  group.parallel_for(sycl::range(4), sycl::reduction(total, 0, Sum()), [](sycl::id<1>, auto&) {});
}

struct View {
  sycl::accessor<int> accessors[2];
  std::tuple<sycl::local_accessor<int>, std::pair<int, Declared>> parts;
};

void allowed(sycl::handler& group, View view, sycl::stream out, DeclaredByValue declared,
             std::array<Declared, 2> array, std::variant<int, float> variant, std::string_view text,
             sycl::marray<sycl::half, 3> numbers, sycl::buffer<int> total) {
  group.single_task([view, out, declared, array, variant, text, numbers] {});
  group.parallel_for(sycl::range(4), sycl::reduction(total, group, sycl::plus<>()),
                     [](sycl::id<1>, auto&) {});
}
