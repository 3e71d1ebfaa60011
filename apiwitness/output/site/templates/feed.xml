<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ id }}</id>
<title>Releases of {{ names[0] if names | length == 1 else names | length | count("package") }}, and their breaks</title>
<updated>{{ entries[0].time.isoformat() }}</updated>
<author><name>apiwitness</name></author>
<link rel="self" href="feed.xml"/>
<link href="index.html"/>
{% for entry in entries %}
<entry>
<id>{{ entry.id }}</id>
<title>{{ entry.title }}</title>
<updated>{{ entry.time.isoformat() }}</updated>
<link href="{{ entry.link }}"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
{% for paragraph in entry.paragraphs %}
<p>{{ paragraph | prose }}</p>
{% endfor %}
{% if entry.breaks %}
<ul>
{% for line in entry.breaks %}
<li>{{ line | prose }}</li>
{% endfor %}
</ul>
{% endif %}
</div></content>
</entry>
{% endfor %}
</feed>
