# Azure ML's base image has the Open MPI that its MPI jobs are started with.
FROM mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04

COPY . /usr/src/snapml
# An upload need not keep the files' modes, hence bash. Without MPI, every rank would train alone.
RUN bash /usr/src/snapml/scripts/install-packages.sh \
 && cmake -S /usr/src/snapml -B /tmp/build -DSNAPML_CUDA=OFF -DSNAPML_EXAMPLES=OFF \
      -DCMAKE_REQUIRE_FIND_PACKAGE_MPI=ON \
 && cmake --build /tmp/build --parallel "$(nproc)" \
 && cmake --install /tmp/build \
 && snapml --version \
 && rm -rf /tmp/build /var/lib/apt/lists/*
