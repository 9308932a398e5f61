"""What the stages build on: compiling, vectors, linear algebra, sampling and the network runner."""
