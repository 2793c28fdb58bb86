BEGIN
{
    this->then = timestamp;
    this->wall = walltimestamp;
    this->spent = vtimestamp;
    printf("%d %d %d\n", timestamp - this->then, walltimestamp - this->wall, vtimestamp - this->spent);
}

BEGIN
{
    printf("%d\n", timestamp >= this->then && this->then > 0);
    exit(0);
}
