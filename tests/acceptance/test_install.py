"""A user's install, from a copy of the sources that is gone by the time dtracy runs."""

import os
import shutil

import pytest

from harness import FIXTURES, TOP, compile_java, dtracy, run


@pytest.mark.timeout(400)
def test_the_installed_command_needs_no_checkout(tmp_path):
    sources, prefix = tmp_path / "sources", tmp_path / "usr"
    generated = {"configure", "aclocal.m4", "Makefile.in", "autom4te.cache", ".git"}
    shutil.copytree(TOP, sources, ignore=lambda folder, names: [
        name for name in names
        if folder == str(TOP) and (name in generated or name.startswith("build"))])
    run("autoreconf", "-i", cwd=sources)
    run("./configure", f"--prefix={prefix}", "CFLAGS=-O0", cwd=sources)
    run("make", f"-j{os.cpu_count()}", "install", cwd=sources, timeout=300)
    shutil.rmtree(sources)

    script = tmp_path / "calls.d"
    body = (FIXTURES / "methods_and_syscalls.d").read_text().partition("\n")[2]
    script.write_text(f"#!{prefix}/bin/dtracy -Zs\n{body}")
    script.chmod(0o755)
    command = f"java -XX:+ExtendedDTraceProbes -cp {compile_java('Workers.java')} Workers 4 100"
    rows = run(script, "-c", command, cwd=tmp_path).rows
    assert ["method", "Workers$Left.step", "800"] in [row[1:] for row in rows]
    assert run(prefix / "bin/dtracy", "--tool").stdout == dtracy("--tool").stdout
    rows = run(prefix / "bin/dtracy", "--tool", "calltime", "-c", command, 0, cwd=tmp_path).rows
    assert ["800", "Workers$Left:step"] in [row[3:] for row in rows]

    flags = run("pkg-config", "--cflags", "--libs", "dtracy-probes",
                env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout.split()
    (tmp_path / "made.c").write_text(
        '#include <dtracy/probes.h>\n'
        'int main(void) { return !dtracy_provider_load(dtracy_provider_new("made", 0)); }')
    run("g++", "-xc++", "made.c", *flags, f"-Wl,-rpath,{prefix}/lib", cwd=tmp_path)
    run(tmp_path / "a.out")
    jar = prefix / "share/java/dtracy-probes.jar"
    classes = compile_java(TOP / "tests/runtime_probes/fixtures/Shop.java", "-cp", jar)
    assert "supported true" in run("java", "-cp", f"{jar}:{classes}", "Shop", "types").stdout
