<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>urn:uuid:eb1f004e-8971-5230-bcad-b817427b24be</id>
<title>Releases of lib, and their breaks</title>
<updated>2026-12-25T15:58:43+00:00</updated>
<author><name>apiwitness</name></author>
<link rel="self" href="feed.xml"/>
<link href="index.html"/>
<entry>
<id>urn:uuid:6da72b75-6a2b-513a-b500-1c70bdf766db</id>
<title>lib 2.0: incompatible, 1 break</title>
<updated>2026-12-25T15:58:43+00:00</updated>
<link href="packages/lib/index.html#compare/1.0/2.0"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
<p>Lacks <code>old</code>.</p>
<p>Since 1.0: Removes <code>old</code>.</p>
<ul>
<li><code>lib.old</code>: the function is gone</li>
</ul>
</div></content>
</entry>
<entry>
<id>urn:uuid:c4a2f1a7-7826-5141-8dad-0e99283b2cb4</id>
<title>lib 1.0: compatible</title>
<updated>2026-12-25T15:58:43+00:00</updated>
<link href="packages/lib/index.html"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
<p>The first release that was seen.</p>
</div></content>
</entry>
</feed>
