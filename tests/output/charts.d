#pragma D option agghist
#pragma D option aggpack

BEGIN
{
	@calls["open"] = sum(1); @calls["read"] = sum(3);
	@sizes["open"] = quantize(1); @sizes["read"] = quantize(4, 9); @sizes["read"] = quantize(16);
	@slots[7] = lquantize(2, 0, 5); @slots[7] = lquantize(9, 0, 5, 1, 3);
	printa(@calls);
	setopt("aggzoom");
	exit(0);
}

END
{
	printa(@calls);
}
