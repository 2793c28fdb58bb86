double ratio;

BEGIN
{
	printf("[%d] [%i] [%u] [%o] [%x] [%X]\n", -42, -42, -42, 42, -42, 0xbeefL);
	printf("[%d] [%x] [%x] [%d]\n", (char)-3, (char)-3, (short)-3, 4000000000U);
	printf("[%6d] [%-6d] [%06d] [%+d] [% d] [%.4d] [%#x] [%#o]\n", 17, 17, -17, 17, 17, 17, 17, 17);
	printf("[%*d] [%*d] [%*.*s] [%?x]\n", 4, 1, -4, 2, 6, 3, "abcdef", 255);
	printf("[%c] [%3c] [%C] [%C] [%S]\n", 'q', 'q', '\n', 27, "tab\t\"quote\"");
	printf("[%p] [%#p] 100%%\n", (void *)4096, (void *)4096);
	printf("[%f] [%8.2e] [%g]\n", ratio, ratio, ratio);
	exit(0);
}
