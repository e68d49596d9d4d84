/* Each rank adds one to a sum, so a world that has fallen apart shows in the result. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int one = 1, heard_from, rank, world_size, length;
    char node[MPI_MAX_PROCESSOR_NAME];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Get_processor_name(node, &length);
    MPI_Allreduce(&one, &heard_from, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d on %s: world size %d, heard from %d\n", rank, node, world_size, heard_from);
    return MPI_Finalize();
}
