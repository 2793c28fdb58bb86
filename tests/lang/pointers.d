int grid[2][3];

BEGIN
{
    row = 1;
    grid[row][2] = 12;
    p = &grid[0][0];
    p[1] = 1;
    printf("%d %d %d\n", *(p + 5), grid[0][1], &grid[row][1] - p);
    this->kept = (long *)alloca(16);
    this->kept[1] = 99;
}

BEGIN
{
    this->other = (long *)alloca(16);
    this->other[1] = 1;
    printf("%d %d\n", this->kept[1], this->kept != NULL);
    exit(0);
}
