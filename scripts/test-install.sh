#!/bin/sh
# Installs the committed crates as a user would, from a git URL and from `cargo package` output,
# and makes each do its job in an empty folder, with an empty model cache.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset NVL_CACHE
export XDG_CACHE_HOME="$work/cache"

install() {
    root=$1
    shift
    cargo install --quiet --profile "${NVL_PROFILE:-release}" --target-dir "$work/build" \
        --root "$work/$root" "$@"
}

# Nothing that was built may be needed to run, so the build folder is out of reach meanwhile.
try() {
    mv "$work/build" "$work/hidden"
    mkdir "$work/$1/job"
    cd "$work/$1/job"
    echo 'lanes = 4' >x4.toml
    ../bin/rtl-gen --config x4.toml --out rtl
    ../bin/cosim run --smoke link --config x4.toml --rtl rtl
    ../bin/cosim send rtl/nvl_link.v --out copy.v --ber 1e-5
    cmp rtl/nvl_link.v copy.v
    cd "$work"
    mv "$work/hidden" "$work/build"
    echo "The installation from $1 works"
}

cd "$work"
install git --locked --git "file://$checkout" rtl-gen cosim
try git

git clone --quiet "$checkout" clone
(cd clone && cargo package --quiet --workspace --no-verify --target-dir "$work/build")
mkdir rtl-gen cosim
for crate in rtl-gen cosim; do
    tar -xzf build/package/$crate-*.crate -C $crate --strip-components 1
done
rm -rf clone
install packages --path rtl-gen
# The packaged cosim asks a registry for rtl-gen: give it the packaged one instead.
install packages --path cosim --config "patch.crates-io.rtl-gen.path='$work/rtl-gen'"
try packages
