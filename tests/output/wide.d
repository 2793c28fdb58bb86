wchar_t word[6];

BEGIN
{
	word[0] = 'c';
	word[1] = 0xe9;
	word[2] = 0x20ac;
	word[4] = 'x';
	printf("[%ws] [%ls] [%td]\n", word, word, -2L);
	@[word] = count();
	printa("%ws %@d\n", @);
	exit(0);
}
