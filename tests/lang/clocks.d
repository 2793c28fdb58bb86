BEGIN
{
    this->then = timestamp;
    this->spent = vtimestamp;
    printf("%d %d\n", timestamp - this->then, vtimestamp - this->spent);
}

BEGIN
{
    printf("%d\n", timestamp >= this->then && this->then > 0);
    exit(0);
}
