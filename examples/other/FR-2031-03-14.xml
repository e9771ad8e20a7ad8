<?xml version="1.0" encoding="UTF-8"?>
<FEDREG>
  <VOL>96</VOL>
  <NO>50</NO>
  <DATE>Friday, March 14, 2031</DATE>
  <UNITNAME>Rules and Regulations</UNITNAME>
  <RULES>
    <RULE>
      <PREAMB>
        <AGENCY>DEPARTMENT OF LIGHTHOUSES</AGENCY>
        <CFR>99 CFR Parts 10 and 12</CFR>
        <DEPDOC>[Docket No. DOL-2031-0007]</DEPDOC>
        <RIN>RIN 9900-AA07</RIN>
        <SUBJECT>Painting of Lighthouse Towers</SUBJECT>
        <SUM>
          <HD SOURCE="HED">SUMMARY:</HD>
          <P>The keeper of Gull Point, Eva Sol Rey, may paint its tower and its lantern.</P>
        </SUM>
      </PREAMB>
      <FRDOC>[FR Doc. 2031-00007 Filed 3-13-31; 8:45 am]</FRDOC>
    </RULE>
  </RULES>
  <NOTICES>
    <NOTICE>
      <PREAMB>
        <AGENCY>DEPARTMENT OF LIGHTHOUSES</AGENCY>
        <SUBJECT>Meeting on Fog Signals</SUBJECT>
        <P>The committee on fog signals will meet in public.</P>
      </PREAMB>
      <FRDOC>[FR Doc. 2031-00012 Filed 3-13-31; 8:45 am]</FRDOC>
    </NOTICE>
  </NOTICES>
</FEDREG>
