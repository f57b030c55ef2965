<?xml version="1.0"?><opencv_storage><cascade>
<stageType>BOOST</stageType><featureType>HAAR</featureType><height>20</height><width>24</width>
<stages>
<_><stageThreshold>-1</stageThreshold><weakClassifiers>
<_><internalNodes>0 -1 0 0.01</internalNodes><leafValues>-1 0.5</leafValues></_>
<_><internalNodes>0 -1 1 -0.02</internalNodes><leafValues>0.3 -0.4</leafValues></_>
<_><internalNodes>0 -1 2 0</internalNodes><leafValues>0.3 -0.4</leafValues></_>
</weakClassifiers></_>
<_><stageThreshold>0.1</stageThreshold><weakClassifiers>
<_><internalNodes>1 0 3 0.01 -1 -2 0 1e-3</internalNodes><leafValues>-1 0.5 2</leafValues></_>
</weakClassifiers></_>
</stages>
<features>
<_><rects><_>0 0 24 20 -1.</_><_>12 0 12 20 2.</_></rects></_>
<_><rects><_>1 2 9 4 -1.</_><_>4 2 3 4 3.</_></rects></_>
<_><rects><_>2 2 8 8 -1.</_><_>2 2 4 4 2.</_><_>6 6 4 4 2.</_></rects></_>
<_><rects><_>9 1 8 6 -1.</_><_>9 1 4 6 2.</_></rects><tilted>1</tilted></_>
</features>
</cascade></opencv_storage>
