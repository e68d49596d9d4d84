/* With one rank on each node, prints "size BYTES SECONDS" for the first two ranks, and "pair A B SECONDS SECONDS"
   for every two: the one-way times of the smallest message and of a large one. Each is the best of several tries. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGE = 1 << 20, LARGEST = 1 << 22, ONE_PAIR_AT_A_TIME = 16 };
static char *buffer;
static int rank;

static double one_way(int peer, int bytes, int tries) {
  double best = 1e9;
  /* The first try makes the connection. */
  for (int try = 0; try <= tries; try++) {
    double began = MPI_Wtime();
    if (rank < peer) MPI_Send(buffer, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(buffer, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank > peer) MPI_Send(buffer, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    double took = (MPI_Wtime() - began) / 2;
    if (try > 0 && took < best) best = took;
  }
  return best;
}

/* A barrier that leaves the processor to the ranks that are measuring. */
static void rest(void) {
  MPI_Request barrier;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE), !done;) usleep(500);
}

static void measure(int peer) {
  double small = one_way(peer, 1, 200), large = one_way(peer, LARGE, 10);
  if (rank < peer) printf("pair %d %d %g %g\n", rank, peer, small, large);
  fflush(stdout);
}

int main(int argc, char **argv) {
  int size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  buffer = calloc(LARGEST, 1);
  for (int bytes = 1; bytes <= LARGEST && rank < 2 && size > 1; bytes *= 4) {
    double took = one_way(1 - rank, bytes, bytes < LARGE / 16 ? 100 : 8);
    if (rank == 0) printf("size %d %g\n", bytes, took);
  }
  /* In round r, a meets the b for which a + b = r modulo the size. */
  for (int round = 0; round < size; round++) {
    int peer = (round - rank + size) % size, turns = size <= ONE_PAIR_AT_A_TIME ? size : 1;
    for (int turn = 0; turn < turns; turn++) {
      rest();
      if (peer != rank && (turns == 1 || turn == (rank < peer ? rank : peer))) measure(peer);
    }
  }
  rest();
  MPI_Finalize();
  return 0;
}
