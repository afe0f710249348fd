# What the scripts here share. They work in the repository's root, and install under $work.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
work=${TEACHCAM_CI_DIR:-$PWD/build/ci}
mkdir -p "$work"
# Any other need of a test that is absent fails the run. For a machine with no real data, TEACHCAM_MAY_LACK=data.
may_lack=${TEACHCAM_MAY_LACK:-}
plain_install=train,ncnn,openvino,labelimg,pycocotools,data # what the runs with no trainer go without

need_packages() {
    if ! dpkg -s "$@" >/dev/null 2>&1; then
        local sudo
        sudo=$([ "$(id -u)" = 0 ] || echo sudo)
        $sudo apt-get update -qq
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
    fi
}

need_test_packages() {
    need_packages gcc libc6-dev linux-libc-dev fonts-dejavu-core fonts-noto-core fonts-noto-cjk python3-venv mosquitto \
        libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0
}

uv() {
    if [ ! -x "$work/uv/bin/uv" ]; then
        python3 -m venv "$work/uv"
        "$work/uv/bin/pip" install -q uv
    fi
    "$work/uv/bin/uv" "$@"
}

conda_python() { # folder, version, and micromamba's options
    micromamba create -qy -r "$work/mamba" -c conda-forge -p "$1" "python=$2" "${@:3}"
}
