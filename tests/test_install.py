"""Installing, packaging, and building other programs against the installed library."""

import os
import re
import shlex
import shutil
import sys
import tarfile
from decimal import Decimal
from pathlib import Path

import pytest
from conftest import BUILD, CACHE, HAS_PACKAGE, SANITIZED, SOURCE, read, run, write

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized library needs a sanitized program")

CMAKE, CPACK = CACHE["CMAKE_COMMAND"], CACHE["CMAKE_CPACK_COMMAND"]
MODULES = Path(os.environ.get("MODULESHOME", "/usr/share/modules")) / "init/bash"
TOTALS = "apple\t479920\nhuawei\t311922\nxiaomi\t455848\n"


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved afterwards."""
    folder = tmp_path_factory.mktemp("installed")
    run([CMAKE, "--install", BUILD, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "moved")


def find(prefix, name):
    (path,) = prefix.rglob(name)
    return path


def check_sample(prefix):
    assert run([prefix / "bin/mpjoin"], ranks=16, cwd=prefix / "share/mpjoin/sample").out == TOTALS


def energies():
    lines = []
    for species, name, mass in [(2, "argon", "39.95"), (0, "helium", "4.0026"), (1, "neon", "20.18")]:
        energy = sum(Decimal(mass) / 2 * (Decimal(n % 100) / 10) ** 2 for n in range(species, 90000, 3))
        lines.append(f"{name}: 30000 particles, energy {energy.normalize():f}\n")
    return "".join(lines)


def test_installed_files(prefix):
    check_sample(prefix)
    for name in ["man/man1/mpjoin.1", "bash-completion/completions/mpjoin", "doc/mpjoin/docs/library.md"]:
        assert (prefix / "share" / name).stat().st_size > 0
    for folder in ["slurm", "jobs/sample", "jobs/examples"]:
        for path in SOURCE.glob(f"{folder}/*"):
            installed = prefix / "share/mpjoin" / path.parent.name / path.name
            assert os.access(installed, os.X_OK) == os.access(path, os.X_OK) and installed.exists()


@pytest.mark.skipif(not HAS_PACKAGE, reason="the Python package is not in this build")
def test_installed_python_package(prefix):
    script = "import mpjoin; print(mpjoin.sql('select 1 as n'))"
    folder = prefix / CACHE["MPJOIN_INSTALL_PYTHONDIR"]
    result = run([sys.executable, "-B", "-c", script], env={"PYTHONPATH": folder})
    assert result.out == "<mpjoin.Result: 1 row of ['n']>\n"


def test_nothing_installed_needs_the_build(prefix):
    for path in [prefix / "bin/mpjoin", *prefix.rglob("*.so")]:
        assert str(BUILD) not in run(["readelf", "--dynamic", path]).out
    for path in [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc"), *prefix.rglob("modulefiles/mpjoin/*")]:
        assert not re.search(f"({re.escape(str(BUILD))}|{re.escape(str(SOURCE))})\\b", read(path)), path


def test_hint_leads_to_the_installed_sample(prefix):
    advice = re.search(r"sample: mpjoin (.*) \(", run([prefix / "bin/mpjoin"], status=1).err)[1]
    assert run([prefix / "bin/mpjoin", *shlex.split(advice)]).out == TOTALS


def test_library_exports_just_its_header(prefix):
    library = find(prefix, "libmpjoin.so")
    exported = {line.split()[-1] for line in run(["nm", "-D", "--defined-only", library]).out.splitlines()}
    assert exported == set(re.findall(r"^MPJOIN_API .*?(\w+)\(", read(find(prefix, "mpjoin.h")), re.M))
    assert re.search(r"SONAME.*libmpjoin\.so\.\d", run(["readelf", "-d", library]).out)
    imported = set(re.findall(r" U (\w+)", run(["nm", "-D", "--undefined-only", library]).out))
    assert "MPI_Comm_dup" in imported
    assert not imported & {"MPI_Init", "MPI_Finalize", "exit", "printf", "puts", "signal", "sigaction"}


def test_cmake_project_builds_the_examples(prefix):
    run([CMAKE, "-S", prefix / "share/mpjoin/examples", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"])
    run([CMAKE, "--build", "build"])
    assert run(["build/array_totals"], ranks=3).out == energies()
    write("a.txt", "to be or\nnot to be\n")
    write("b.txt", " be\tquick")
    assert run(["build/inverted_index", "a.txt", "b.txt"], ranks=2).out == (
        "be\ta.txt\t2\nbe\tb.txt\t1\nnot\ta.txt\t1\nor\ta.txt\t1\nquick\tb.txt\t1\nto\ta.txt\t2\n"
    )


def test_pkg_config_builds_an_example(prefix):
    folder = find(prefix, "mpjoin.pc").parent
    flags = run(["pkg-config", "--cflags", "--libs", "mpjoin"], env={"PKG_CONFIG_PATH": folder}).out
    run([CACHE["CMAKE_C_COMPILER"], find(prefix, "array_totals.c"), *shlex.split(flags)])
    path = f"{folder.parent}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    assert run(["./a.out"], env={"LD_LIBRARY_PATH": path}).out == energies()


@pytest.mark.skipif(not MODULES.exists(), reason="needs environment-modules")
@pytest.mark.parametrize("linked", [False, True])
def test_module_file(prefix, linked):
    modules = prefix / "share/modules/modulefiles"
    if linked:
        Path("site/mpjoin").mkdir(parents=True)
        Path("site/mpjoin/1").symlink_to(find(modules / "mpjoin", "*"))
        modules = Path("site").resolve()
    script = """source "$0"; module use "$1"; module load mpjoin; set -e
        command -v mpjoin; pkg-config --exists mpjoin; cd "$MPJOIN_DATA/sample"; mpjoin
        module unload mpjoin; [[ $PATH != *"$2"* ]]"""
    assert run(["bash", "-c", script, MODULES, modules, prefix]).out == f"{prefix}/bin/mpjoin\n{TOTALS}"


@needs("dpkg-shlibdeps", "file")
def test_deb(scratch):
    run([CPACK, "--config", BUILD / "CPackConfig.cmake", "-B", scratch])
    (deb,) = scratch.glob("mpjoin_*.deb")
    depends = run(["dpkg-deb", "--field", deb, "Depends"]).out
    for package in ["openmpi-bin|mpich", "libhdf5-(openmpi|mpich)", "libgmp", "libjansson", "libzstd"]:
        assert re.search(package, depends)
    run(["dpkg-deb", "--extract", deb, "root"])
    check_sample(scratch / "root/usr")
    folder = find(scratch / "root", "mpjoin.pc").parent
    for variable, name in [("libdir", "libmpjoin.so"), ("includedir", "mpjoin/mpjoin.h")]:
        found = run(["pkg-config", f"--variable={variable}", "mpjoin"], env={"PKG_CONFIG_PATH": folder}).out
        assert Path(found.strip(), name).exists()


def test_source_archive(scratch):
    run([CPACK, "--config", BUILD / "CPackSourceConfig.cmake", "-B", scratch])
    (archive,) = scratch.glob("mpjoin-*.tar.gz")
    with tarfile.open(archive) as files:
        names = {name.partition("/")[2] for name in files.getnames()}
    assert {str(path.relative_to(SOURCE)) for path in SOURCE.glob("src/**/*.[ch]")} <= names
    assert {"CMakeLists.txt", "jobs/sample/order.txt"} <= names
    assert [name for name in names if re.match(r"\.git/|build.*/", name)] == []
