<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="demo.StoreTest" tests="1" skipped="0" failures="1" errors="0" timestamp="2027-01-02T08:52:36.101Z" time="0.002">
  <properties/>
  <testcase name="initializationError" classname="demo.StoreTest" time="0.0">
    <failure message="java.lang.IllegalStateException: no store" type="java.lang.IllegalStateException">java.lang.IllegalStateException: no store
	at demo.StoreTest.open(StoreTest.java:2)
	at java.base/java.lang.reflect.Method.invoke(Method.java:569)
	at java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
</failure>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
