// Each kind of call has a function here that takes the call's arguments, and says which of them are
// sent and received. Its blocking and non-blocking replacements are both made from that.
#include "memory/mpi/imports.hpp"

#include "memory/mpi/requests.hpp"

namespace cliffless::mpi {
namespace {

using Buffer = void*&;
constexpr auto first = Elements::first;

void send(Staging& call, Buffer data, int count, Datatype type, int peer, int, Communicator) {
  if (peer == no_process) return Staging::ignores(data);
  call.sends(data, first(count), type);
}

void receive(Staging& call, Buffer data, int count, Datatype type, int peer, int, Communicator) {
  if (peer == no_process) return Staging::ignores(data);
  call.receives(data, first(count), type);
}

void send_receive(Staging& call, Buffer out, int out_count, Datatype out_type, int target,
                  int out_tag, Buffer in, int in_count, Datatype in_type, int source, int in_tag,
                  Communicator group) {
  send(call, out, out_count, out_type, target, out_tag, group);
  receive(call, in, in_count, in_type, source, in_tag, group);
}

void send_receive_replace(Staging& call, Buffer data, int count, Datatype type, int, int, int, int,
                          Communicator) {
  call.receives(data, first(count), type);
}

/// This process's rank in a collective, and how many there are.
struct Members {
  explicit Members(Communicator group) {
    int joins_two_groups = 0;
    if (library()->comm_test_inter(group, &joins_two_groups) != success) return;
    if (joins_two_groups) {
      fall_back("the program calls an MPI collective on an intercommunicator");
      return;
    }
    library()->comm_rank(group, &rank);
    library()->comm_size(group, &ranks);
  }

  /// Whether the call is to be staged.
  explicit operator bool() const { return ranks > 0; }
  Elements each(int count) const { return first(std::int64_t{count} * ranks); }
  Elements each(const int* counts, const int* offsets) const {
    return Elements::blocks(ranks, counts, offsets);
  }

  int rank = 0, ranks = 0;
};

void broadcast(Staging& call, Buffer data, int count, Datatype type, int root, Communicator group) {
  const Members members(group);
  if (!members) return;
  if (members.rank == root) return call.sends(data, first(count), type);
  call.receives(data, first(count), type);
}

void reduce(Staging& call, Buffer out, Buffer in, int count, Datatype type, Operation, int root,
            Communicator group) {
  const Members members(group);
  if (!members) return;
  call.sends(out, first(count), type);
  if (members.rank != root) return Staging::ignores(in);
  call.receives(in, first(count), type);
}

void all_reduce(Staging& call, Buffer out, Buffer in, int count, Datatype type, Operation,
                Communicator) {
  call.sends(out, first(count), type);
  call.receives(in, first(count), type);
}

// `Blocks` is one count for all ranks, or their counts and their offsets.

template <typename... Blocks> struct Collectives {
  static void gather(Staging& call, Buffer out, int count, Datatype out_type, Buffer in,
                     Blocks... blocks, Datatype in_type, int root, Communicator group) {
    const Members members(group);
    if (!members) return;
    call.sends(out, first(count), out_type);
    if (members.rank != root) return Staging::ignores(in);
    call.receives(in, members.each(blocks...), in_type);
  }

  static void scatter(Staging& call, Buffer out, Blocks... blocks, Datatype out_type, Buffer in,
                      int count, Datatype in_type, int root, Communicator group) {
    const Members members(group);
    if (!members) return;
    call.receives(in, first(count), in_type);
    if (members.rank != root) return Staging::ignores(out);
    call.sends(out, members.each(blocks...), out_type);
  }

  static void all_gather(Staging& call, Buffer out, int count, Datatype out_type, Buffer in,
                         Blocks... blocks, Datatype in_type, Communicator group) {
    const Members members(group);
    if (!members) return;
    call.sends(out, first(count), out_type);
    call.receives(in, members.each(blocks...), in_type);
  }

  static void all_to_all(Staging& call, Buffer out, Blocks... out_blocks, Datatype out_type,
                         Buffer in, Blocks... in_blocks, Datatype in_type, Communicator group) {
    const Members members(group);
    if (!members) return;
    if (address_of(out) != in_place) call.sends(out, members.each(out_blocks...), out_type);
    call.receives(in, members.each(in_blocks...), in_type);
  }
};
using Even = Collectives<int>;
using Uneven = Collectives<const int*, const int*>;

/// `variant` tells apart the functions that have one description.
template <auto describe, int variant = 0> struct Wrappers;

template <typename... Arguments, void (*describe)(Staging&, Arguments...), int variant>
struct Wrappers<describe, variant> {
  /// A receive has one more argument, for its status.
  template <typename... Rest>
  static int blocking(std::decay_t<Arguments>... arguments, Rest... rest) {
    Staging staging;
    describe(staging, arguments...);
    const int result = os::original<&blocking<Rest...>>(arguments..., rest...);
    staging.finish();
    return result;
  }

  static int nonblocking(std::decay_t<Arguments>... arguments, Request* request) {
    Staging staging;
    describe(staging, arguments...);
    const int result = os::original<nonblocking>(arguments..., request);
    if (result == success) keep_until_complete(*request, std::move(staging));
    return result;
  }
};

template <auto describe, int variant = 0, typename... Rest>
void add(std::vector<os::Redirect>& all, const char* blocking, const char* nonblocking) {
  all.push_back(os::redirect<&Wrappers<describe, variant>::template blocking<Rest...>>(blocking));
  all.push_back(os::redirect<Wrappers<describe, variant>::nonblocking>(nonblocking));
}

} // namespace

std::vector<os::Redirect> staged_calls() {
  std::vector<os::Redirect> all = request_redirects();
  add<send, 0>(all, "MPI_Send", "MPI_Isend");
  add<send, 1>(all, "MPI_Ssend", "MPI_Issend");
  add<send, 2>(all, "MPI_Rsend", "MPI_Irsend");
  add<send, 3>(all, "MPI_Bsend", "MPI_Ibsend");
  add<receive, 0, Status*>(all, "MPI_Recv", "MPI_Irecv");
  add<send_receive, 0, Status*>(all, "MPI_Sendrecv", "MPI_Isendrecv");
  add<send_receive_replace, 0, Status*>(all, "MPI_Sendrecv_replace", "MPI_Isendrecv_replace");
  add<broadcast>(all, "MPI_Bcast", "MPI_Ibcast");
  add<reduce>(all, "MPI_Reduce", "MPI_Ireduce");
  add<all_reduce, 0>(all, "MPI_Allreduce", "MPI_Iallreduce");
  add<all_reduce, 1>(all, "MPI_Scan", "MPI_Iscan");
  add<all_reduce, 2>(all, "MPI_Exscan", "MPI_Iexscan");
  add<Even::gather>(all, "MPI_Gather", "MPI_Igather");
  add<Even::scatter>(all, "MPI_Scatter", "MPI_Iscatter");
  add<Even::all_gather>(all, "MPI_Allgather", "MPI_Iallgather");
  add<Even::all_to_all>(all, "MPI_Alltoall", "MPI_Ialltoall");
  add<Uneven::gather>(all, "MPI_Gatherv", "MPI_Igatherv");
  add<Uneven::scatter>(all, "MPI_Scatterv", "MPI_Iscatterv");
  add<Uneven::all_gather>(all, "MPI_Allgatherv", "MPI_Iallgatherv");
  add<Uneven::all_to_all>(all, "MPI_Alltoallv", "MPI_Ialltoallv");
  return all;
}

} // namespace cliffless::mpi
