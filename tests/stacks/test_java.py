"""jstack() on a real JVM."""

import signal

import pytest
from harness import compile_java, dtracy, start, start_dtracy
from stacks.stack_text import HERE, counted, share, stacks

AT_MARK = 'syscall::access:entry /pid == $target && copyinstr(arg0) == "/no/such/mark"/'
CHAIN = ["access", "Java_java_io_UnixFileSystem_checkAccess", "java/io/UnixFileSystem.checkAccess",
         "java/io/File.canExecute", "Frames.inner", "Frames.middle", "Frames.outer", "Frames.main"]


def java(*arguments, flags=""):
    classes = str(compile_java(HERE / "Frames.java"))
    return ["java", *flags.split(), "-cp", classes, "Frames", *arguments]


def trace(script, *arguments, flags=""):
    return dtracy("-qn", script, "-c", " ".join(java(*arguments, flags=flags))).stdout


def check_whole(stack):
    assert list(stack[:len(CHAIN)]) == CHAIN
    assert "JavaCalls::call_helper" in stack and stack[-1] == "clone3"


@pytest.mark.parametrize("flags", ["", "-Xint", "-Xbatch", "-Xbatch -XX:TieredStopAtLevel=1",
                                   "-Xbatch -XX:-TieredCompilation -XX:+PreserveFramePointer"])
def test_one_stack_however_it_is_compiled(flags):
    text = trace(f"{AT_MARK} {{ @[jstack()] = count(); }}", "hot", flags=flags)
    [(stack, count)] = counted(text).items()
    check_whole(stack)
    assert count == 50_000


def test_between_native_frames():
    [stack] = stacks(trace(f"{AT_MARK} {{ jstack(); }}", "reflect"))
    order = ["Frames.outer", "JVM_InvokeMethod", "java/lang/reflect/Method.invoke",
             "Frames.main", "JavaMain"]
    assert [function for function in stack if function in order] == order


def test_ustack_passes_java_frames():
    [stack] = stacks(trace(f"{AT_MARK} {{ ustack(); }}", "once"))
    assert stack[:2] == CHAIN[:2] and stack[2].startswith("0x") and stack[-1] == "clone3"


def test_names_outlast_the_jvm():
    script = f"{AT_MARK} {{ kept = jstack(); }} END {{ @[kept] = count(); }}"
    [stack] = counted(trace(script, "halt"))
    check_whole(stack)


def test_attaching_and_a_killed_jvm():
    target = start(*java("once", "wait"), ready="ready")
    script = rf"""{AT_MARK} {{ kept = jstack(); printf("marked\n\n"); raise(SIGSTOP); }}
        END {{ @[kept] = count(); }}"""
    tracer = start_dtracy("-wn", script, "-p", target.pid)
    target.send()
    tracer.wait_for("marked")
    target.signal(signal.SIGKILL)
    [stack] = counted(tracer.wait().stdout)
    check_whole(stack)


def test_hotspot_probes():
    script = """hotspot$target:::method-entry /copyinstr(arg3, arg4) == "canExecute"/ {
        @[jstack()] = count(); }"""
    [stack] = counted(trace(script, "once", flags="-XX:+DTraceMethodProbes"))
    assert list(stack[:6]) == ["SharedRuntime::dtrace_method_entry", *CHAIN[3:]]


@pytest.mark.parametrize("flags", ["", "-Xint"])
def test_profile(flags):
    script = "profile-997 /pid == $target/ { @[jstack()] = count(); }"
    counts = counted(trace(script, "spin", flags=flags))
    assert share(counts, "clone3", "__libc_start_main", "_dl_start_user") > 0.97
    callers = ("Frames.work", "Frames.spin", "Frames.main")
    in_work = {stack[stack.index("Frames.work"):][:3] for stack in counts if "Frames.work" in stack}
    assert in_work == {callers}
    assert any("java/lang/Long.toString" in stack for stack in counts)
