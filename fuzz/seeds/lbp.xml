<opencv_storage><cascade>
<stageType>BOOST</stageType><featureType>LBP</featureType><height>54</height><width>60</width>
<stages>
<_><stageThreshold>-0.5</stageThreshold><weakClassifiers>
<_><internalNodes>0 -1 0 -1 0 7 -2147483648 99999 -5 12345 -1</internalNodes><leafValues>1 -1</leafValues></_>
<_><internalNodes>0 -1 1 -1 0 7 2147483647 99999 -5 12345 -1</internalNodes><leafValues>0.6 -0.2</leafValues></_>
</weakClassifiers></_>
<_><stageThreshold>0</stageThreshold><weakClassifiers>
<_><internalNodes>0 -1 0 1 2 3 4 5 6 7 8</internalNodes><leafValues>-1 1</leafValues></_>
</weakClassifiers></_>
</stages>
<features><_><rect>1 2 3 4</rect></_><_><rect>0 0 20 18</rect></_></features>
</cascade></opencv_storage>
