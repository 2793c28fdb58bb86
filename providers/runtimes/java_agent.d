/*
 * dtracy's agent in a JVM, which feeds `method` in place of HotSpot's probes under --methods.
 * libexec/java-agent/probes.c fires these, and lays out the values.
 */
struct __java_value {
    int64_t number;
    double real;
    uintptr_t text;
};

typedef struct {
    int64_t number;
    double real;
    string text;
} javavalue_t;

translator javavalue_t <struct __java_value *value> {
    number = value->number;
    real = value->real;
    text = copyinstr(value->text);
};

provider java_agent {
    late();
    program("java");

    /* An empty value follows the last parameter. */
    probe method__entry(int tracer, string class, string method, string file, int line, string sig,
                        struct __java_value *values, int count);
    probe method__return(int tracer, string class, string method, string file, int line, string sig,
                         struct __java_value *value, int threw);
};

provider method:java {
    selects();

    probe entry = java_agent:method__entry
        (string class, string method, string file, int line, string sig, int param_count = count,
         javavalue_t params[int i] =
             xlate <javavalue_t> (values + (i >= 0 && i < count ? i : count)));
    probe return = java_agent:method__return
        (string class, string method, string file, int line, string sig,
         string how = threw ? "exception" : "return",
         javavalue_t result = xlate <javavalue_t> (value));
};
