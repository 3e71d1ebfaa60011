"""A module that points from old names to new ones, in each way that a snapshot records."""

POINTING = '''
    import datetime, enum, functools, json, math, warnings
    from math import pi
    from textwrap import dedent as unindent
    __all__ = ["text", "unindent"]
    text = str
    globals().update(quote=json.dumps, tau=math.tau, utc=datetime.timezone.utc)
    NOTICE = "{} is deprecated. Use {new} instead."
    def _deprecate(name, removal, replacement=None): warnings.warn(name, DeprecationWarning)
    def deprecated(successor):
        message = "Deprecated: use " + successor.__name__
        def wrapper(*args, **kwargs):
            warnings.warn(message, DeprecationWarning)
            return successor(*args, **kwargs)
        return wrapper
    def renamed(old, new):
        def decorate(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                if old in kwargs:
                    warnings.warn(old, FutureWarning)
                    kwargs[new] = kwargs.pop(old)
                return function(*args, **kwargs)
            return wrapper
        return decorate
    def area(width, height=1): ...
    def surface(width, tall=1):
        warnings.warn(NOTICE.format("surface", new="area"), DeprecationWarning)
        return area(width, height=tall)
    def opened(function):
        return functools.wraps(function)(lambda path: function(open(path)))
    @opened
    def load(file): return json.load(file)
    def double(x): return x + x
    def twice(x):
        warnings.warn("Use double.", DeprecationWarning)
        return x + x
    def doubled(width): return area(width, 2)
    def encode(value):
        from json import dumps
        _deprecate("encode", 3, f"{json.__name__}.dumps")
        return dumps(value)
    extent = deprecated(area)
    @renamed("colour", "color")
    def paint(color): ...
    def connect(timeout=None, wait=None, secure=True, insecure=None, mode=None, **options):
        """Connect.

        Args:
            timeout: Seconds.
            wait: Deprecated, in favour
                of `timeout`.

        .. versionchanged:: 2.0
            Renamed from ``dial``.
        """
        if wait is not None:
            warnings.warn("%s is deprecated" % "wait", DeprecationWarning)
            timeout = wait
        if insecure is not None:
            secure = not insecure
        if mode in ("fast", "slow"):
            options["speed"] = mode
        if "tries" in options:
            options["retries"] = options.pop("tries")
        if "proxy" in options:
            raise TypeError("proxy was removed")
    def amended(): ...
    amended.__doc__ = "An alias of `area`."
    class Shade(enum.Enum):
        GRAY = 1
        GREY = 1
    DEFAULT = Shade.GREY
    MISSING = UNSET = object()
    ONE = 1
    UNIT = 1
    def __getattr__(name):
        if name == "SINGLE":
            warnings.warn("SINGLE is deprecated. Use UNIT.", DeprecationWarning)
            return UNIT
        raise AttributeError(name)
    class Shape:
        @property
        def size(self): return self.width
    class Figure(Shape):
        def __init__(self, *args): Shape.__init__(self, *args)
'''
