# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets $root
# Finds the linters, and the files that they read.

# From this version on clang-tidy skips system headers, which makes it several times faster.
readonly preferred_llvm=22

newest() { grep -xE "$1-[0-9]+" | sort --version-sort | tail -n 1; }

# llvm_tool NAME: prints the preferred version's command, or else the newest to be had.
llvm_tool() {
  local tool=$1-$preferred_llvm
  if ! have "$tool" && have apt-cache; then
    apt-cache show "$tool" &>/dev/null || have "$(apt-cache pkgnames "$1-" | newest "$1")" ||
      exclusively apt apt_update
    apt-cache show "$tool" &>/dev/null || tool=$(apt-cache pkgnames "$1-" | newest "$1")
    [[ -z $tool ]] || need_programs "$tool"
  fi
  have "$tool" || tool=$(compgen -c "$1-" | newest "$1") || tool=$1
  have "$tool" || die "please install $1, preferably version $preferred_llvm"
  echo "$tool"
}

# shellcheck disable=SC2034 # for the caller
need_formatters() {
  need_programs git
  clang_format=$(llvm_tool clang-format)
  use_python_tools
}

# shellcheck disable=SC2034 # for the caller
need_linters() {
  need_formatters
  need_programs shellcheck
  clang_tidy=$(llvm_tool clang-tidy)
}

# sources PATHSPEC...: the matching files that git tracks or would track.
sources() {
  local file
  git -C "$root" ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -e $root/$file ]] || echo "$file"
  done
}

# on_sources PATHSPEC... -- COMMAND...
on_sources() {
  local pathspecs=()
  while [[ $1 != -- ]]; do pathspecs+=("$1") && shift; done
  sources "${pathspecs[@]}" | xargs --delimiter '\n' "${@:2}"
}
