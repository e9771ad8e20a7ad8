<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="{{ language }}">
<id>urn:crisol:search:{{ id }}</id>
<title type="text">{{ title }}</title>
<updated>{{ updated }}</updated>
<author><name>Crisol</name></author>
<link rel="self" href="{{ own }}"/>
<link rel="alternate" type="text/html" href="{{ page }}"/>
{% for item in items -%}
<entry>
<id>urn:crisol:match:{{ item.id }}</id>
<title type="text">{{ item.entry.title }}</title>
<updated>{{ item.at }}</updated>
{% if let Some(link) = item.entry.link %}<link rel="alternate" href="{{ link }}"/>{% endif %}
<content type="html">{{ item.html }}</content>
</entry>
{% endfor -%}
</feed>
