enum level { LOW = 1, HIGH = LOW << 2, TOP };
inline int LIMIT = TOP * 2;
inline string name_of[int level] = level == LOW ? "low" : level == HIGH ? "high" : "other";

struct span { int start, length; };
typedef struct { int end; string text; int unset; } view_t;
translator view_t < struct span s > {
    end = s.start + s.length;
    text = substr("abcdefgh", s.start, s.length);
};

struct span span;
view_t view;
int sized[LIMIT];
inline view_t *current = xlate < view_t * > (span);

BEGIN
{
    span.start = 2;
    span.length = 3;
    printf("%d %s %s\n", sizeof(sized), name_of[HIGH], name_of[span.start - 1]);
    printf("%d %s\n", current->end, xlate < view_t > (span).text);
    view.unset = 1;
    view = xlate < view_t > (span);
    printf("%d %s %d\n", view.end, view.text, view.unset);
    exit(0);
}
