<?xml version="1.0" encoding="UTF-8"?>
<testsuite version="3.0" name="demo.CalcTest" time="0.055" tests="3" errors="0" skipped="1" failures="1">
  <testcase name="adds" classname="demo.CalcTest" time="0.018">
    <failure message="expected: &lt;5&gt; but was: &lt;-1&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: expected: <5> but was: <-1>
	at org.junit.jupiter.api.AssertionFailureBuilder.build(AssertionFailureBuilder.java:151)
	at org.junit.jupiter.api.AssertionFailureBuilder.buildAndThrow(AssertionFailureBuilder.java:132)
	at org.junit.jupiter.api.AssertEquals.failNotEqual(AssertEquals.java:197)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:150)
	at org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:145)
	at org.junit.jupiter.api.Assertions.assertEquals(Assertions.java:531)
	at demo.CalcTest.adds(CalcTest.java:2)
	at java.base/java.lang.reflect.Method.invoke(Method.java:569)
	at java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
	at java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
]]></failure>
  </testcase>
  <testcase name="later" classname="demo.CalcTest" time="0.0">
    <skipped message="void demo.CalcTest.later() is @Disabled"/>
  </testcase>
  <testcase name="doubles" classname="demo.CalcTest" time="0.001"/>
</testsuite>
