<?xml version="1.0" encoding="UTF-8"?>
<testsuite version="3.0" name="demo.StoreTest" time="0.009" tests="1" errors="1" skipped="0" failures="0">
  <testcase name="" classname="demo.StoreTest" time="0.009">
    <error message="no store" type="java.lang.IllegalStateException"><![CDATA[java.lang.IllegalStateException: no store
	at demo.StoreTest.open(StoreTest.java:2)
	at java.base/java.lang.reflect.Method.invoke(Method.java:569)
	at java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
]]></error>
  </testcase>
</testsuite>
