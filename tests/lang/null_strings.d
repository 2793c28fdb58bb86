string never;
self string unset;

BEGIN
{
    empty = "";
    missing = strchr("abc", 'z');
    printf("%d %d %d\n", missing == NULL, empty == NULL, self->unset == 0);
    printf("%d %d %d\n", missing == "", self->unset != "", self->unset == "x");
    printf("%d %d %d\n", missing == empty, missing < empty, missing == self->unset);
    printf("[%s] [%s] %d\n", self->unset, strjoin(never, "x"), strlen(self->unset));
    self->unset = "set";
    names[self->unset] = self->unset;
    self->unset = 0;
    printf("%d %s\n", self->unset == NULL, names["set"]);
    names["set"] = missing;
    copy = empty == "" ? missing : "text";
    printf("%d %d\n", names["set"] == NULL, copy == NULL);
    exit(0);
}
