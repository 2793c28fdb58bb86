BEGIN
{
	@power["mixed"] = quantize(-3); @power["mixed"] = quantize(0, 2); @power["mixed"] = quantize(5, 5);
	@power["signs"] = quantize(16, -1); @power["signs"] = quantize(32, 3);
	@linear = lquantize(-1, 0, 30, 10); @linear = lquantize(19, 0, 30, 10);
	@linear = lquantize(30, 0, 30, 10, 2);
	@log = llquantize(7, 10, 1, 2, 5); @log = llquantize(45, 10, 1, 2, 5);
	@log = llquantize(1000, 10, 1, 2, 5);
	@both = llquantize(-5, 2, 1, 2, 2); @both = llquantize(1, 2, 1, 2, 2);
	exit(0);
}
