/* What needs records that a script cannot easily make: threads, storms and hostile text. */
#include "tests/output/rig.h"

#include <fcntl.h>
#include <signal.h>

static void send_flow(struct rig *rig, uint32_t tid, const struct probe *probe,
                      const struct action *action)
{
    put_bytes(&rig->item, &(struct record_origin){.tid = tid}, sizeof(struct record_origin));
    add_object(rig, action);
    send_item(rig, (struct record){.flags = RECORD_HAS_ORIGIN, .probe = (uintptr_t)probe});
}

static void test_each_thread_has_its_own_indent(void)
{
    static const struct probe leave = {.parts = {"demo", "a.out", "work", "return"}};
    struct rig rig;
    rig_init(&rig);
    rig.program.options.flowindent = true;
    const struct action *first = rig_action(&rig, ACTION_PRINTF, "a\n", NULL);
    const struct action *second = rig_action(&rig, ACTION_PRINTF, "b\n", NULL);
    rig_start(&rig);
    for (int i = 0; i < 2; i++) {
        send_flow(&rig, 1, &some_probe, first);
        send_flow(&rig, 1, &some_probe, second);
    }
    send_flow(&rig, 2, &some_probe, first);
    send_flow(&rig, 1, &leave, first);
    send_flow(&rig, 1, &leave, second);
    send_flow(&rig, 1, &leave, first);
    CHECK_STRING(rig_output(&rig), "CPU FUNCTION                                 \n"
                                   "  0  -> work                                  a\n"
                                   "  0   | work:entry                            b\n"
                                   "  0    -> work                                a\n"
                                   "  0     | work:entry                          b\n"
                                   "  0  -> work                                  a\n"
                                   "  0    <- work                                a\n"
                                   "  0    <- work                                b\n"
                                   "  0  <- work                                  a\n");
    rig_free(&rig);
}

static void send_text(struct rig *rig, enum action_kind kind, const char *format, const char *text)
{
    struct action *action = rig_action(rig, kind, format, NULL);
    VECTOR_PUSH_IN(&rig->arena, &action->fields,
                   (struct field){.form = FIELD_STRING, .type = &string_type});
    add_object(rig, action);
    add_string(rig, text);
    send_record(rig);
}

static void test_text_in_a_command_stays_text(void)
{
    static const char *const commands[] = {
        "printf %%s %s",
        "printf %%s '%s'",
        "printf %%s \"%s\"",
        ": \"it's\" \\'; printf %%s '%s'",
        "printf %%s \"$(printf %%s '%s')\"",
        "printf %%s \"`printf %%s %s`\"",
        "show() { printf %%s %s; }; set -- other; show",
        "head -c -1 <<END\n%s\nEND",
        "head -c -1 <<END\n%s\nEND\n# it's done",
    };
    static const char text[] = "a  'b' \"c\" $(echo d) `echo e`; echo f\nEND\n* \\";
    struct rig rig;
    rig_init(&rig);
    int saved = dup(STDOUT_FILENO);
    dup2(rig.fd, STDOUT_FILENO);
    rig_start(&rig);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        send_text(&rig, ACTION_SYSTEM, commands[i], text);
        const char *output = rig_output(&rig);
        CHECK_THAT(strcmp(output, text) == 0, "%s gives %s", commands[i], output);
    }
    dup2(saved, STDOUT_FILENO);
    close(saved);
    rig_free(&rig);
}

static void test_terminal_guard(void)
{
    static const char text[] =
        "\033[2J\r\x7f\t\n caf\xc3\xa9 \xe2\x82\xac \xc2\x9b \x9b \xc0\x9b \xe2\x82";
    struct writer out = {.guard = guard_terminal};
    put_traced(&out, text, strlen(text));
    CHECK_STRING(writer_text(&out),
                 "\\033[2J\\r\\177\t\n caf\xc3\xa9 \xe2\x82\xac \\302\\233 \\233 "
                 "\\300\\233 \\342\\202");
    writer_free(&out);
}

static void check_lost_output(int fd, const char *message)
{
    struct rig rig;
    struct error error = {""};
    rig_init(&rig);
    dup2(fd, rig.fd);
    close(fd);
    rig_start(&rig);
    for (int i = 0; i < 3; i++) {
        send_text(&rig, ACTION_PRINTF, "%s\n", "lost");
        consumer_flush(rig.consumer);
    }
    CHECK_INT(rig.stops, 1);
    CHECK_INT(consumer_finish(rig.consumer, &error), !*message);
    CHECK_STRING(error.message, message);
    rig_free(&rig);
}

static void test_lost_output_stops_tracing(void)
{
    int ends[2];
    CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR && pipe(ends) == 0);
    close(ends[0]);
    check_lost_output(ends[1], "");
    check_lost_output(open("/dev/full", O_WRONLY),
                      "cannot write the output: No space left on device");
}

static void test_every_fault_of_a_storm_is_counted(void)
{
    enum {
        FAULTS = 100000
    };
    static const struct source source = {"s.d", "x = *p;", 7};
    struct clause clause = {.place = {&source, "s.d", 1, 4}};
    struct code code = {.clause = &clause};
    struct fault_report fault = {(uintptr_t)&code, 0, FAULT_BAD_ADDRESS, 0x10};
    struct rig rig;
    struct error error;
    rig_init(&rig);
    int saved = dup(STDERR_FILENO);
    dup2(rig.fd, STDERR_FILENO);
    rig_start(&rig);
    for (int i = 0; i < FAULTS; i++) {
        put_bytes(&rig.item, &fault, sizeof fault);
        send_item(&rig, (struct record){.kind = ITEM_FAULT, .probe = (uintptr_t)&some_probe});
    }
    bool is_whole = consumer_finish(rig.consumer, &error);
    dup2(saved, STDERR_FILENO);
    close(saved);

    const char *output = rig_output(&rig);
    CHECK(is_whole && strlen(output) < 10000);
    CHECK_CONTAINS(output, "dtracy: s.d:1: error on probe ID 7 (demo:a.out:work:entry): "
                           "invalid address (0x10)\n    x = *p;\n        ^\n");
    long total = 1;
    for (const char *at = output; (at = strstr(at, "s.d:1: ")); at++)
        total += strtol(at + strlen("s.d:1: "), NULL, 10);
    CHECK_INT(total, FAULTS);
    rig_free(&rig);
}

int main(void)
{
    test_each_thread_has_its_own_indent();
    test_text_in_a_command_stays_text();
    test_terminal_guard();
    test_lost_output_stops_tracing();
    test_every_fault_of_a_storm_is_counted();
    return 0;
}
