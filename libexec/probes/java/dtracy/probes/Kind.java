package dtracy.probes;

/** The types that an argument may have. */
enum Kind {
    BOOLEAN(boolean.class, Boolean.class, "uint8_t"),
    BYTE(byte.class, Byte.class, "int8_t"),
    CHAR(char.class, Character.class, "uint16_t"),
    SHORT(short.class, Short.class, "int16_t"),
    INT(int.class, Integer.class, "int32_t"),
    LONG(long.class, Long.class, "int64_t"),
    FLOAT(float.class, Float.class, "double"),
    DOUBLE(double.class, Double.class, "double"),
    STRING(String.class, String.class, "string");

    final Class<?> plain;
    final Class<?> boxed;
    /** Its name in the C library's list of types. */
    final String traced;

    Kind(Class<?> plain, Class<?> boxed, String traced) {
        this.plain = plain;
        this.boxed = boxed;
        this.traced = traced;
    }

    /** Null if an argument cannot have the type. */
    static Kind of(Class<?> type) {
        for (Kind kind : values()) {
            if (type == kind.plain || type == kind.boxed) {
                return kind;
            }
        }
        return null;
    }

    /** The bits that the tracer gets for a value that is no string. */
    long word(Object value) {
        if (value == null) {
            return 0;
        }
        switch (this) {
            case BOOLEAN:
                return (Boolean) value ? 1 : 0;
            case CHAR:
                return (Character) value;
            case FLOAT:
            case DOUBLE:
                return Double.doubleToRawLongBits(((Number) value).doubleValue());
            default:
                return ((Number) value).longValue();
        }
    }
}
