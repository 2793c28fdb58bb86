/* The method of a firing of the method provider, as --methods and Mono's stacks write it. */

inline string method_name =
    args.class == "" ? args.method : strjoin(strjoin(args.class, ":"), args.method);
